-- One row per user and item of a study plan. `done_at` is null while the item is open.
-- Only an open item has its chapter. `chapter_ref` is `romans/9`.
with parsed as (
    select
        user_key,
        plan_id,
        item_num,
        chapter_ref,
        plan_id || ' ' || item_num as row_key,
        completed_at is not null as is_done,
        instant(completed_at) as done_at
    from raw_study_plan_items
)

select
    user_key,
    plan_id,
    item_num,
    done_at,
    nullif(regexp_extract(chapter_ref, '^(\w+)/\d{1,9}$', 1), '') as book_id,
    if(book_id is null, null, try_cast(split_part(chapter_ref, '/', 2) as bigint)) as chapter_num,
    case
        when is_done and done_at is null
            then reject('study_plan_items', row_key, 'completed_at is not a time')
    end as bad_row
from parsed
