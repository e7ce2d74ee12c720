-- One row per user and UTC day that has a query counter.
select
    user_key,
    cast(usage_day as date) as day,  -- noqa: RF04
    query_count
from stg_usage_days
order by user_key, usage_day
