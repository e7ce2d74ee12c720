-- One row per user and book or scholar id that they read or opened, and the catalog lacks.
select
    book_counts.user_key,
    'book' as kind,
    book_counts.book_id as unknown_id
from book_counts
anti join catalog_books on book_counts.book_id = catalog_books.book_id
union all
select
    scholar_counts.user_key,
    'scholar' as kind,
    scholar_counts.scholar_id as unknown_id
from scholar_counts
anti join catalog_scholars on scholar_counts.scholar_id = catalog_scholars.scholar_id
order by user_key, kind, unknown_id
