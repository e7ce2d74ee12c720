-- One row per user and item of a study plan. `done_at` is null while the item is open.
select
    user_key,
    plan_id,
    instant(completed_at) as done_at,
    case
        when completed_at is not null and done_at is null
            then reject('study_plan_items', plan_id || ' ' || item_num, 'completed_at is not a time')
    end as bad_row
from raw_study_plan_items
