-- One row per user and chapter read, with the instant of its latest visit.
with parsed as (
    select
        user_key,
        book_id,
        chapter_num,
        book_id || ' ' || chapter_num as row_key,
        instant(completed_at) as visited_at
    from raw_reading_progress
)

select
    user_key,
    book_id,
    chapter_num,
    visited_at,
    case
        when visited_at is null
            then reject('reading_progress', row_key, 'completed_at is not a time')
    end as bad_row
from parsed
