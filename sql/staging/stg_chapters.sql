-- One row per user and chapter read, with the instant of its latest visit.
-- `row_order` is its place in the app's table.
with parsed as (
    select
        user_key,
        book_id,
        chapter_num,
        rowid as row_order,
        book_id || ' ' || chapter_num as row_key,
        instant(completed_at) as visited_at
    from raw_reading_progress
)

select
    user_key,
    book_id,
    chapter_num,
    row_order,
    visited_at,
    case
        when visited_at is null
            then reject('reading_progress', row_key, 'completed_at is not a time')
    end as bad_row
from parsed
