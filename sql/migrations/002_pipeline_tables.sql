-- One row per UTC month that has any usage, message or thread.
CREATE TABLE IF NOT EXISTS amicus_usage_monthly (
    month TEXT PRIMARY KEY,
    query_count INTEGER NOT NULL,
    active_days INTEGER NOT NULL,
    peak_day_queries INTEGER NOT NULL,
    user_messages INTEGER NOT NULL,
    assistant_messages INTEGER NOT NULL,
    threads_started INTEGER NOT NULL
) WITHOUT ROWID;

-- JSON values by name: the person's `settings`, and our `profile_note` on the cached row.
CREATE TABLE IF NOT EXISTS amicus_pipeline_state (
    name TEXT PRIMARY KEY,
    value_json TEXT NOT NULL
) WITHOUT ROWID;
