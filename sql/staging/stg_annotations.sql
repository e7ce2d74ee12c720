-- One row per note, bookmark or highlight, with its book and the instant at which it was made.
-- `verse_ref` is `1_samuel 10:5` or `genesis 1`.
with annotations as (
    select
        user_key,
        'user_notes' as source_table,
        rowid,
        verse_ref,
        created_at
    from raw_user_notes
    union all
    select
        user_key,
        'bookmarks' as source_table,
        rowid,
        verse_ref,
        created_at
    from raw_bookmarks
    union all
    select
        user_key,
        'verse_highlights' as source_table,
        rowid,
        verse_ref,
        created_at
    from raw_verse_highlights
)

select
    user_key,
    source_table,
    nullif(split_part(trim(verse_ref), ' ', 1), '') as book_id,
    instant(created_at) as made_at,
    case
        when made_at is null then reject(source_table, rowid, 'created_at is not a time')
    end as bad_row
from annotations
