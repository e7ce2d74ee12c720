-- One row per user and journey title that is `completed`, oldest completion first, and at most
-- one row per user that is `active`. Ties go to the first title.
with progress as (
    select
        journeys.user_key,
        journeys.plan_id,
        journeys.title,
        journeys.started_at,
        journeys.is_archived,
        bool_and(items.done_at is not null) as is_complete,
        max(items.done_at) as last_done_at
    from stg_journeys as journeys
    inner join stg_plan_items as items
        on journeys.user_key = items.user_key and journeys.plan_id = items.plan_id
    group by all
),

completed as (
    select
        user_key,
        title,
        max(last_done_at) as last_activity_at
    from progress
    where is_complete
    group by all
),

active as (
    select
        user_key,
        title,
        greatest(started_at, last_done_at) as last_activity_at
    from progress
    where not is_complete and not is_archived
    qualify row_number() over (partition by user_key order by last_activity_at desc, title asc) = 1
)

select
    user_key,
    'completed' as status,
    title,
    last_activity_at
from completed
union all
select
    user_key,
    'active' as status,
    title,
    last_activity_at
from active
order by user_key, status, last_activity_at, title
