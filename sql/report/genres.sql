-- One row per genre that enough people have read, with all its books, by chapters.
-- The other reading has no genre in `books_read`, and shares a last row that `is_folded`.
select
    coalesce(books_read.genre, 'other') as genre,
    count(distinct books_read.user_key) as readers,
    cast(sum(books_read.chapters_read) as bigint) as chapters,
    books_read.genre is null as is_folded
from books_read
group by books_read.genre
order by is_folded asc, chapters desc, books_read.genre asc
