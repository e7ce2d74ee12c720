-- What a session knows about a thread that the app's table has no column for.
CREATE TABLE IF NOT EXISTS amicus_pipeline_sessions (
    thread_id TEXT PRIMARY KEY REFERENCES amicus_threads (thread_id) ON DELETE CASCADE,
    model TEXT,
    provider TEXT,
    updated_at TEXT,
    untitled INTEGER NOT NULL DEFAULT 0,
    title_change TEXT
) WITHOUT ROWID;

-- Messages whose role the app's table refuses. Each follows one of the app's messages (NULL: the
-- start of the thread), and `position` orders those that follow the same one.
CREATE TABLE IF NOT EXISTS amicus_pipeline_messages (
    thread_id TEXT NOT NULL REFERENCES amicus_threads (thread_id) ON DELETE CASCADE,
    message_id TEXT NOT NULL,
    after_message_id TEXT,
    position INTEGER NOT NULL,
    role TEXT NOT NULL,
    created_at TEXT NOT NULL,
    citations_json TEXT,
    follow_ups_json TEXT,
    content TEXT NOT NULL,
    PRIMARY KEY (thread_id, message_id)
) WITHOUT ROWID;
