-- One row per user and UTC month that has any query counter, message or thread.
-- Queries and messages differ: deleting a thread refunds no query, and a saved quick chat adds
-- messages without queries.
with events as (
    select
        user_key,
        date_trunc('month', usage_day) as month_start,
        'day' as kind,
        query_count as queries
    from stg_usage_days
    union all
    select
        user_key,
        date_trunc('month', sent_at) as month_start,
        sender as kind,
        0 as queries
    from stg_messages
    union all
    select
        user_key,
        date_trunc('month', started_at) as month_start,
        'thread' as kind,
        0 as queries
    from stg_threads
)

select
    user_key,
    strftime(month_start, '%Y-%m') as month,
    cast(sum(queries) as bigint) as query_count,
    count(*) filter (where queries > 0) as active_days,
    max(queries) as peak_day_queries,
    count(*) filter (where kind = 'user') as user_messages,
    count(*) filter (where kind = 'assistant') as assistant_messages,
    count(*) filter (where kind = 'thread') as threads_started
from events
group by user_key, month_start
order by user_key, month_start
