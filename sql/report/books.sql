-- One row per book that anyone has read, by readers and then chapters.
-- Only the catalog's books are named: any other id is text from a person's file.
select
    coalesce(catalog_books.name, catalog_books.book_id) as book,
    count(*) as readers,
    cast(sum(book_counts.chapters_read) as bigint) as chapters
from book_counts
inner join catalog_books on book_counts.book_id = catalog_books.book_id
group by catalog_books.book_id, catalog_books.name
order by readers desc, chapters desc, catalog_books.book_id asc
