-- A message as a model's API has it, less its words: those stay in the message's own row alone.
-- `app_message_id` repeats the id of a message that is in the app's table, so that the form goes
-- when the app deletes that message.
CREATE TABLE IF NOT EXISTS amicus_pipeline_forms (
    thread_id TEXT NOT NULL REFERENCES amicus_threads (thread_id) ON DELETE CASCADE,
    message_id TEXT NOT NULL,
    app_message_id TEXT UNIQUE REFERENCES amicus_messages (message_id) ON DELETE CASCADE,
    form_json TEXT NOT NULL,
    PRIMARY KEY (thread_id, message_id)
);

-- These two let the end of a thread be read without the rest.
CREATE INDEX IF NOT EXISTS amicus_pipeline_messages_by_place
ON amicus_pipeline_messages (thread_id, after_message_id, position);

CREATE INDEX IF NOT EXISTS amicus_pipeline_messages_by_time
ON amicus_pipeline_messages (thread_id, created_at, after_message_id);
