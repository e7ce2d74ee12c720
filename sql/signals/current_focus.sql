-- At most one row per user: the book with most chapters in the $focus_days days up to $as_of.
-- It needs $focus_chapters or more. Ties go to the first `book_id`.
-- `changes_at` is the epoch second at which one of its own chapters leaves the window.
-- `book_counts` tells when a visit that is dated ahead enters it.
with books_in_range as (
    select
        user_key,
        book_id,
        count(*) as chapters_in_range,
        min(visited_at) as first_visit
    from stg_chapters
    where visited_at >= $as_of - to_days($focus_days) and not is_ahead(visited_at, $as_of)
    group by all
    having count(*) >= $focus_chapters
)

select
    user_key,
    book_id,
    chapters_in_range,
    cast($focus_days as bigint) as days_in_range,
    leaves_window(first_visit, $focus_days) as changes_at
from books_in_range
qualify row_number() over (partition by user_key order by chapters_in_range desc, book_id asc) = 1
order by user_key
