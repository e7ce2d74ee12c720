-- Up to two rows per user: the books with most notes, bookmarks and highlights together.
-- Ties go to the first `book_id`.
select
    user_key,
    book_id,
    count(*) as marks
from stg_annotations
where book_id is not null
group by user_key, book_id
qualify row_number() over (partition by user_key order by marks desc, book_id asc) <= 2
order by user_key asc, marks desc, book_id asc
