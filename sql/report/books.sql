-- One row per book that enough people have read.
-- The other books have no id in `books_read`, and share a row that `is_folded`.
select
    coalesce(catalog_books.name, 'Other books') as book,
    any_value(catalog_books.genre) as genre,
    count(distinct books_read.user_key) as readers,
    cast(sum(books_read.chapters_read) as bigint) as chapters,
    books_read.book_id is null as is_folded
from books_read
left join catalog_books on books_read.book_id = catalog_books.book_id
group by books_read.book_id, catalog_books.name
order by books_read.book_id
