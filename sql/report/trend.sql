-- One row per day that had a run on the whole fleet, up to the day of $as_of.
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
    askers_30_days,
    queries_30_days,
    rows_left_out
from fleet_totals
where run_day <= $as_of
order by run_day
