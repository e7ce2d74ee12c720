-- One row per user and study plan. A custom plan has no title or `source_id`.
with parsed as (
    select
        user_key,
        id as plan_id,
        plan_type,
        source_id,
        title,
        instant(created_at) as started_at,
        archived_at is not null as is_archived,
        instant(archived_at) as archived_time
    from raw_study_plans
)

select
    user_key,
    plan_id,
    plan_type,
    source_id,
    title,
    started_at,
    is_archived,
    case
        when started_at is null
            then reject('study_plans', plan_id, 'created_at is not a time')
        when is_archived and archived_time is null
            then reject('study_plans', plan_id, 'archived_at is not a time')
    end as bad_row
from parsed
