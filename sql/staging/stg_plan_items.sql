-- One row per user and item of a study plan. `done_at` is null while the item is open.
with parsed as (
    select
        user_key,
        plan_id,
        plan_id || ' ' || item_num as row_key,
        completed_at is not null as is_done,
        instant(completed_at) as done_at
    from raw_study_plan_items
)

select
    user_key,
    plan_id,
    done_at,
    case
        when is_done and done_at is null
            then reject('study_plan_items', row_key, 'completed_at is not a time')
    end as bad_row
from parsed
