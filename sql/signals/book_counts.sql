-- One row per user and book read: chapters in all, and in the $recent_days days up to $as_of.
-- A window includes its start, and visits less than a day ahead. `changes_at` is the epoch second
-- at which the next of its chapters enters or leaves it.
with chapters as (
    select
        user_key,
        book_id,
        visited_at,
        is_ahead(visited_at, $as_of) as is_later,
        -- Not `is_later`: DuckDB keeps no plan that reuses an alias which holds a parameter.
        not is_ahead(visited_at, $as_of)
        and visited_at >= $as_of - to_days($recent_days) as is_recent
    from stg_chapters
)

select
    chapters.user_key,
    chapters.book_id,
    catalog_books.genre,
    count(*) as chapters_read,
    count(*) filter (where chapters.is_recent) as recently_read,
    max(chapters.visited_at) as last_visit,
    least(
        leaves_window(min(chapters.visited_at) filter (where chapters.is_recent), $recent_days),
        enters_windows(min(chapters.visited_at) filter (where chapters.is_later))
    ) as changes_at
from chapters
left join catalog_books on chapters.book_id = catalog_books.book_id
group by all
order by chapters.user_key, chapters.book_id
