-- One row per day that really had a run, up to the day of $as_of. A run dated to another day saw
-- today's files, so it says nothing of how the fleet stood then.
select
    strftime(run_day, '%Y-%m-%d') as run_day,
    users,
    opted_out,
    failed,
    deferred,
    profiles,
    thin,
    shortened,
    median_tokens,
    active_30_days,
    askers_30_days,
    queries_30_days,
    rows_left_out
from fleet_totals
where is_live and run_day <= $as_of
order by run_day
