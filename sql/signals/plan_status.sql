-- One row per user and study plan: how far they have come, and when they last worked on it.
-- `next_step` is the place of its first open step, from 1. A custom plan has no title or
-- `source_id`.
with steps as (
    select
        user_key,
        plan_id,
        book_id,
        chapter_num,
        done_at,
        row_number() over (partition by user_key, plan_id order by item_num) as step
    from stg_plan_items
),

progress as (
    select
        user_key,
        plan_id,
        count(*) as steps,
        count(done_at) as steps_done,
        max(done_at) as last_done_at,
        min(struct_pack(step, book_id, chapter_num)) filter (where done_at is null) as first_open
    from steps
    group by all
)

select
    stg_plans.user_key,
    stg_plans.plan_id,
    stg_plans.plan_type,
    stg_plans.source_id,
    stg_plans.title,
    coalesce(progress.steps, 0) as steps,
    coalesce(progress.steps_done, 0) as steps_done,
    progress.first_open['step'] as next_step,
    progress.first_open['book_id'] as next_book_id,
    progress.first_open['chapter_num'] as next_chapter_num,
    stg_plans.is_archived,
    stg_plans.started_at,
    greatest(stg_plans.started_at, progress.last_done_at) as last_activity_at,
    case when progress.steps_done = progress.steps then progress.last_done_at end as completed_at
from stg_plans
left join progress
    on stg_plans.user_key = progress.user_key and stg_plans.plan_id = progress.plan_id
order by stg_plans.user_key, stg_plans.started_at, stg_plans.plan_id
