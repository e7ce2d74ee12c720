-- One row per journey: the people who `started` it, and those of them who `stopped`. To have
-- stopped is to have left it unfinished, and archived it or not touched it for over 30 days.
-- Half of them stopped at `median_step` or before. Only a person's latest attempt counts.
with attempts as (
    select
        title,
        steps,
        next_step,
        next_step is not null
        and (is_archived or last_activity_at < $as_of - to_days(30)) as has_stopped
    from journey_plans
    qualify row_number() over (
        partition by user_key, title order by last_activity_at desc, plan_id asc
    ) = 1
)

select
    title as journey,
    count(*) as started,
    count(*) filter (where has_stopped) as stopped,
    quantile_disc(next_step, 0.5) filter (where has_stopped) as median_step,
    quantile_disc(steps, 0.5) filter (where has_stopped) as steps
from attempts
group by title
order by stopped desc, started asc, title asc
