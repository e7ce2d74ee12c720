-- One row: the whole fleet. `last_run` is one row of counts of files, by outcome.
-- Each `asked_` and `read_` input has a row per person who did so. Someone active did either.
-- The gap is the days by which the last 30 days and this month differ.
with written as (
    select
        count(*) as profiles,
        count(*) filter (where is_thin) as thin,
        count(*) filter (where is_shortened) as shortened,
        quantile_disc(token_count, 0.5) as median_tokens,
        max(token_count) as most_tokens
    from profiles
),

asked as (
    select
        count(*) as askers_30_days,
        cast(coalesce(sum(query_count), 0) as bigint) as queries_30_days
    from asked_30_days
),

active as (
    select user_key from asked_30_days
    union
    select user_key from read_30_days
),

rejected as (
    select count(*) as rows_left_out from rejected_rows
)

select
    last_run.users,
    last_run.opted_out,
    last_run.failed,
    last_run.deferred,
    written.profiles,
    written.thin,
    written.shortened,
    written.median_tokens,
    written.most_tokens,
    (select count(*) from active) as active_30_days,
    asked.askers_30_days,
    asked.queries_30_days,
    rejected.rows_left_out,
    (select count(*) from asked_in_gap) as gap_askers
from last_run
cross join written
cross join asked
cross join rejected
