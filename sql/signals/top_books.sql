-- Up to three rows per user: the books with most chapters read, and the numbers of those chapters.
-- Ties go to the first `book_id`.
select
    user_key,
    book_id,
    count(*) as chapters_read,
    list(chapter_num order by chapter_num) as chapters
from stg_chapters
group by user_key, book_id
qualify row_number() over (partition by user_key order by chapters_read desc, book_id asc) <= 3
order by user_key asc, chapters_read desc, book_id asc
