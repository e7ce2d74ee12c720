-- The app's user.db at schema version 26, for sample data and tests. The tables that we never
-- read are here too: SQLite parses all of them on every open, so timings depend on them.

-- Reading

CREATE TABLE reading_progress (
    book_id TEXT NOT NULL,
    chapter_num INTEGER NOT NULL,
    completed_at TEXT,
    PRIMARY KEY (book_id, chapter_num)
);

CREATE TABLE reading_streaks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    date TEXT NOT NULL UNIQUE,
    chapters_read INTEGER NOT NULL DEFAULT 0,
    books_touched TEXT
);
CREATE INDEX idx_reading_streaks_date ON reading_streaks (date);

CREATE TABLE study_depth (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chapter_id TEXT NOT NULL,
    section_id TEXT NOT NULL,
    panel_type TEXT NOT NULL,
    first_opened_at TEXT NOT NULL DEFAULT (datetime('now')),
    UNIQUE (section_id, panel_type)
);
CREATE INDEX idx_study_depth_chapter ON study_depth (chapter_id);

CREATE TABLE study_sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chapter_id TEXT NOT NULL,
    started_at TEXT NOT NULL DEFAULT (datetime('now')),
    ended_at TEXT,
    duration_ms INTEGER DEFAULT 0
);
CREATE INDEX idx_study_sessions_chapter ON study_sessions (chapter_id);

CREATE TABLE study_session_events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id INTEGER NOT NULL REFERENCES study_sessions (id),
    event_type TEXT NOT NULL,
    panel_type TEXT,
    scholar_id TEXT,
    section_id TEXT,
    timestamp_ms INTEGER NOT NULL,
    metadata_json TEXT
);
CREATE INDEX idx_session_events_session ON study_session_events (session_id);

-- Notes, bookmarks and highlights

CREATE TABLE study_collections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    description TEXT DEFAULT '',
    color TEXT DEFAULT '#bfa050',
    created_at TEXT DEFAULT (datetime('now')),
    updated_at TEXT DEFAULT (datetime('now'))
);

CREATE TABLE user_notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    verse_ref TEXT NOT NULL,
    note_text TEXT NOT NULL,
    created_at TEXT DEFAULT (datetime('now')),
    updated_at TEXT DEFAULT (datetime('now')),
    tags_json TEXT DEFAULT '[]',
    collection_id INTEGER REFERENCES study_collections (id) ON DELETE SET NULL
);
CREATE INDEX idx_notes_collection ON user_notes (collection_id);

CREATE VIRTUAL TABLE notes_fts USING fts5 (note_text, content = user_notes, content_rowid = id);

CREATE TABLE note_links (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    from_note_id INTEGER NOT NULL REFERENCES user_notes (id) ON DELETE CASCADE,
    to_note_id INTEGER NOT NULL REFERENCES user_notes (id) ON DELETE CASCADE,
    created_at TEXT DEFAULT (datetime('now')),
    UNIQUE (from_note_id, to_note_id)
);
CREATE INDEX idx_note_links_from ON note_links (from_note_id);
CREATE INDEX idx_note_links_to ON note_links (to_note_id);

CREATE TABLE bookmarks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    verse_ref TEXT NOT NULL,
    label TEXT,
    created_at TEXT DEFAULT (datetime('now'))
);
CREATE INDEX idx_bookmarks_ref ON bookmarks (verse_ref);

CREATE TABLE bookmarked_topics (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    topic_id TEXT NOT NULL,
    topic_type TEXT NOT NULL DEFAULT 'official',
    bookmarked_at TEXT NOT NULL DEFAULT (datetime('now')),
    cached_title TEXT,
    cached_summary TEXT,
    UNIQUE (topic_id, topic_type)
);
CREATE INDEX idx_bookmarked_topics_id ON bookmarked_topics (topic_id);

CREATE TABLE highlight_collections (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    color TEXT NOT NULL,
    created_at TEXT DEFAULT (datetime('now')),
    sort_order INTEGER DEFAULT 0
);

CREATE TABLE verse_highlights (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    verse_ref TEXT NOT NULL,
    color TEXT NOT NULL,
    created_at TEXT DEFAULT (datetime('now')),
    collection_id TEXT,
    note TEXT,
    UNIQUE (verse_ref)
);
CREATE INDEX idx_verse_highlights_ref ON verse_highlights (verse_ref);

-- Plans

CREATE TABLE reading_plans (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    total_days INTEGER NOT NULL,
    chapters_json TEXT NOT NULL
);

CREATE TABLE plan_progress (
    plan_id TEXT NOT NULL REFERENCES reading_plans (id),
    day_num INTEGER NOT NULL,
    completed_at TEXT,
    PRIMARY KEY (plan_id, day_num)
);

CREATE TABLE study_plans (
    id TEXT PRIMARY KEY,
    plan_type TEXT NOT NULL,
    source_id TEXT NOT NULL,
    title TEXT NOT NULL,
    default_mode TEXT NOT NULL,
    created_at TEXT NOT NULL,
    archived_at TEXT
);

CREATE TABLE study_plan_items (
    plan_id TEXT NOT NULL REFERENCES study_plans (id),
    item_num INTEGER NOT NULL,
    kind TEXT NOT NULL,
    ref_json TEXT NOT NULL,
    session_id TEXT,
    completed_at TEXT,
    PRIMARY KEY (plan_id, item_num)
);

-- Guided study

CREATE TABLE guided_study_sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chapter_id TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'active' CHECK (status IN ('active', 'completed', 'dismissed')),
    current_step TEXT NOT NULL DEFAULT 'scene'
    CHECK (current_step IN ('scene', 'observe', 'explore', 'synthesize', 'review')),
    started_at TEXT NOT NULL DEFAULT (datetime('now')),
    completed_at TEXT,
    updated_at TEXT NOT NULL DEFAULT (datetime('now')),
    captured_inputs_json TEXT,
    mode_artifact_json TEXT,
    synthesis_strategy TEXT,
    plan_id TEXT,
    visited_trail_json TEXT,
    deferred_trail_json TEXT
);
CREATE INDEX idx_guided_sessions_chapter_status
ON guided_study_sessions (chapter_id, status, updated_at);
CREATE UNIQUE INDEX idx_guided_sessions_one_active
ON guided_study_sessions (chapter_id)
WHERE status = 'active';

CREATE TABLE guided_study_responses (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id INTEGER NOT NULL REFERENCES guided_study_sessions (id) ON DELETE CASCADE,
    prompt_key TEXT NOT NULL,
    prompt_text TEXT NOT NULL,
    response_text TEXT NOT NULL DEFAULT '',
    updated_at TEXT NOT NULL DEFAULT (datetime('now')),
    UNIQUE (session_id, prompt_key)
);

CREATE TABLE guided_study_synthesis (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id INTEGER NOT NULL REFERENCES guided_study_sessions (id) ON DELETE CASCADE,
    takeaway TEXT NOT NULL DEFAULT '',
    open_question TEXT NOT NULL DEFAULT '',
    key_connection TEXT NOT NULL DEFAULT '',
    updated_at TEXT NOT NULL DEFAULT (datetime('now')),
    UNIQUE (session_id)
);

CREATE TABLE guided_study_questions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id INTEGER NOT NULL REFERENCES guided_study_sessions (id) ON DELETE CASCADE,
    chapter_id TEXT NOT NULL,
    question_text TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'open' CHECK (status IN ('open', 'resolved')),
    created_at TEXT NOT NULL DEFAULT (datetime('now')),
    resolved_at TEXT,
    updated_at TEXT NOT NULL DEFAULT (datetime('now')),
    UNIQUE (session_id)
);
CREATE INDEX idx_guided_questions_status_updated
ON guided_study_questions (status, updated_at DESC);

CREATE TABLE guided_review_items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source_session_id INTEGER NOT NULL REFERENCES guided_study_sessions (id) ON DELETE CASCADE,
    chapter_id TEXT NOT NULL,
    title TEXT NOT NULL,
    prompt TEXT NOT NULL,
    answer TEXT NOT NULL,
    due_date TEXT NOT NULL,
    interval_days INTEGER NOT NULL,
    review_count INTEGER NOT NULL DEFAULT 0,
    status TEXT NOT NULL DEFAULT 'due' CHECK (status IN ('due', 'completed')),
    created_at TEXT NOT NULL DEFAULT (datetime('now')),
    updated_at TEXT NOT NULL DEFAULT (datetime('now'))
);
CREATE INDEX idx_guided_review_due ON guided_review_items (status, due_date);

CREATE TABLE concept_encounters (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    concept_id TEXT NOT NULL,
    concept_label TEXT NOT NULL,
    chapter_id TEXT NOT NULL,
    first_seen_at TEXT NOT NULL DEFAULT (datetime('now')),
    last_seen_at TEXT NOT NULL DEFAULT (datetime('now')),
    encounter_count INTEGER NOT NULL DEFAULT 1,
    UNIQUE (concept_id, chapter_id)
);
CREATE INDEX idx_concept_encounters_last_seen ON concept_encounters (last_seen_at DESC);

-- Amicus

CREATE TABLE partner_profile_cache (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    profile_prose TEXT NOT NULL,
    raw_signals_hash TEXT NOT NULL,
    raw_signals_json TEXT NOT NULL DEFAULT '{}',
    generated_at TEXT NOT NULL DEFAULT (datetime('now'))
);

CREATE TABLE amicus_threads (
    thread_id TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    chapter_ref TEXT,
    pinned INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL DEFAULT (datetime('now')),
    last_message_at TEXT NOT NULL DEFAULT (datetime('now'))
);
CREATE INDEX idx_amicus_threads_pinned_last ON amicus_threads (pinned DESC, last_message_at DESC);

CREATE TABLE amicus_messages (
    message_id TEXT PRIMARY KEY,
    thread_id TEXT NOT NULL REFERENCES amicus_threads (thread_id) ON DELETE CASCADE,
    role TEXT NOT NULL CHECK (role IN ('user', 'assistant')),
    content TEXT NOT NULL,
    citations_json TEXT,
    follow_ups_json TEXT,
    created_at TEXT NOT NULL DEFAULT (datetime('now'))
);
CREATE INDEX idx_amicus_messages_thread ON amicus_messages (thread_id, created_at);

CREATE TABLE amicus_usage (
    day TEXT PRIMARY KEY,
    query_count INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE amicus_daily_prompt_cache (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    date TEXT NOT NULL,
    profile_hash TEXT NOT NULL,
    prompt_text TEXT NOT NULL,
    seed_query TEXT NOT NULL,
    generated_at TEXT NOT NULL DEFAULT (datetime('now'))
);

CREATE TABLE amicus_thread_summaries (
    thread_id TEXT PRIMARY KEY REFERENCES amicus_threads (thread_id) ON DELETE CASCADE,
    summary_text TEXT NOT NULL,
    last_user_intent TEXT,
    updated_at TEXT NOT NULL DEFAULT (datetime('now'))
);

CREATE TABLE amicus_thread_context (
    thread_id TEXT PRIMARY KEY REFERENCES amicus_threads (thread_id) ON DELETE CASCADE,
    entry_point TEXT NOT NULL
    CHECK (entry_point IN ('fab', 'peek', 'thread', 'home_card', 'guided_study', 'my_study')),
    guided_session_id INTEGER REFERENCES guided_study_sessions (id) ON DELETE SET NULL,
    guided_step TEXT
    CHECK (
        guided_step IS NULL
        OR guided_step IN ('scene', 'observe', 'explore', 'synthesize', 'review')
    ),
    open_question_id INTEGER UNIQUE REFERENCES guided_study_questions (id) ON DELETE SET NULL,
    takeaway TEXT,
    key_connection TEXT,
    created_at TEXT NOT NULL DEFAULT (datetime('now')),
    updated_at TEXT NOT NULL DEFAULT (datetime('now'))
);
CREATE INDEX idx_amicus_thread_context_session
ON amicus_thread_context (guided_session_id, guided_step, updated_at DESC);
CREATE INDEX idx_amicus_thread_context_updated ON amicus_thread_context (updated_at DESC);

-- Account and device

CREATE TABLE auth_profiles (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    supabase_uid TEXT NOT NULL UNIQUE,
    email TEXT,
    display_name TEXT,
    avatar_url TEXT,
    provider TEXT NOT NULL,
    created_at TEXT DEFAULT (datetime('now')),
    last_sign_in TEXT DEFAULT (datetime('now'))
);
CREATE INDEX idx_auth_profiles_uid ON auth_profiles (supabase_uid);

CREATE TABLE user_preferences (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE app_meta (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL,
    updated_at TEXT NOT NULL DEFAULT (datetime('now'))
);

CREATE TABLE app_notifications (
    id TEXT PRIMARY KEY,
    type TEXT NOT NULL,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    target_id TEXT,
    target_type TEXT,
    is_read INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL DEFAULT (datetime('now'))
);
CREATE INDEX idx_app_notifications_read ON app_notifications (is_read);
CREATE INDEX idx_app_notifications_created ON app_notifications (created_at);

CREATE TABLE analytics_events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    event_name TEXT NOT NULL,
    params_json TEXT,
    created_at TEXT DEFAULT (datetime('now'))
);
CREATE INDEX idx_analytics_event_name ON analytics_events (event_name);
CREATE INDEX idx_analytics_created_at ON analytics_events (created_at);

CREATE TABLE flagged_content (
    id INTEGER PRIMARY KEY,
    content_id TEXT NOT NULL,
    content_type TEXT NOT NULL,
    reason TEXT NOT NULL,
    details TEXT,
    flagged_at TEXT NOT NULL DEFAULT (datetime('now')),
    synced INTEGER NOT NULL DEFAULT 0,
    UNIQUE (content_id, content_type)
);

CREATE TABLE sync_queue (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    operation TEXT NOT NULL,
    payload_json TEXT NOT NULL,
    created_at TEXT NOT NULL DEFAULT (datetime('now')),
    attempts INTEGER NOT NULL DEFAULT 0,
    last_error TEXT
);
CREATE INDEX idx_sync_queue_created ON sync_queue (created_at);

-- The migration ledger

CREATE TABLE _migrations (
    version INTEGER PRIMARY KEY,
    description TEXT,
    applied_at TEXT DEFAULT (datetime('now'))
);

INSERT INTO _migrations (version, description) VALUES
(1, 'Reading and annotations'),
(2, 'Note collections, links and search'),
(3, 'Panels opened by section'),
(4, 'Streaks'),
(5, 'Highlight collections'),
(6, 'Built-in reading plans'),
(7, 'Accounts'),
(8, 'Analytics'),
(9, 'Indexes on verse references'),
(10, 'Study sessions and their events'),
(11, 'Flags'),
(12, 'Topic bookmarks'),
(13, 'Notifications'),
(14, 'Sync queue'),
(15, 'Profile cache'),
(16, 'Chats and usage'),
(17, 'Daily prompt'),
(18, 'Device settings'),
(19, 'Guided study'),
(20, 'One active guided session a chapter'),
(21, 'Open questions'),
(22, 'Thread summaries'),
(23, 'Thread context'),
(24, 'Inputs of a guided session'),
(25, 'Study plans and their items'),
(26, 'Trails of a guided session');
