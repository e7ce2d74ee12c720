-- One row per user and book or scholar id that they read or opened, and the catalog lacks.
select
    user_key,
    'book' as kind,
    book_id as unknown_id
from book_counts
anti join catalog_books using (book_id)
union all
select
    user_key,
    'scholar' as kind,
    scholar_id as unknown_id
from scholar_counts
anti join catalog_scholars using (scholar_id)
order by user_key, kind, unknown_id
