-- One row: the whole fleet at $as_of. `last_run` is one row of counts of files, by outcome.
-- The 30 days of use end with the UTC day of $as_of.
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
        count(distinct user_key) as askers_30_days,
        cast(coalesce(sum(query_count), 0) as bigint) as queries_30_days
    from stg_usage_days
    where query_count > 0 and usage_day > $as_of - to_days(30) and usage_day <= $as_of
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
    asked.askers_30_days,
    asked.queries_30_days,
    rejected.rows_left_out
from last_run
cross join written
cross join asked
cross join rejected
