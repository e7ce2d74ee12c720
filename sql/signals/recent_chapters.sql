-- Up to $recent_chapters rows per user: the latest visits as of $as_of, newest first.
-- Ties go to the first `book_id`, then to the later chapter.
with ranked as (
    select
        user_key,
        book_id,
        chapter_num,
        visited_at,
        row_number() over (
            partition by user_key order by visited_at desc, book_id asc, chapter_num desc
        ) as recency
    from stg_chapters
    where not is_ahead(visited_at, $as_of)
)

select
    user_key,
    recency,
    book_id,
    chapter_num,
    strftime(visited_at, '%Y-%m-%d %H:%M:%S') as last_visit
from ranked
where recency <= $recent_chapters
order by user_key, recency
