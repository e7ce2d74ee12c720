-- One row per book that enough people have read, by readers and then chapters.
-- The other books have no id in `books_read`, and share a last row that `is_folded`.
select
    coalesce(catalog_books.name, books_read.book_id, 'Other books') as book,
    count(distinct books_read.user_key) as readers,
    cast(sum(books_read.chapters_read) as bigint) as chapters,
    books_read.book_id is null as is_folded
from books_read
left join catalog_books on books_read.book_id = catalog_books.book_id
group by books_read.book_id, catalog_books.name
order by is_folded asc, readers desc, chapters desc, books_read.book_id asc
