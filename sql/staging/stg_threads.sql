-- One row per user and chat thread, with the book that it is about, if any.
-- `chapter_ref` is `romans/9`, or `romans:9` in older rows.
select
    user_key,
    nullif(regexp_extract(chapter_ref, '^[^/:]*'), '') as book_id,
    instant(created_at) as started_at,
    case
        when started_at is null then reject('amicus_threads', thread_id, 'created_at is not a time')
    end as bad_row
from raw_amicus_threads
