-- One row per month: each of the `shown_months`, and any earlier one that had a query.
-- An asker made at least one query in the month. The running month `is_partial`.
-- `closed` has the highest total counted since a month ended.
with asked as (
    select
        month,
        count(*) as askers,
        cast(sum(query_count) as bigint) as queries
    from asked_monthly
    group by all
),

months as (
    select month from shown_months
    union
    select month from asked
    union
    select month from closed
    where queries > 0
)

select
    months.month,
    coalesce(asked.askers, 0) as askers,
    coalesce(asked.queries, 0) as queries,
    coalesce(shown_months.is_partial, false) as is_partial,
    closed.askers as closed_askers,
    closed.queries as closed_queries,
    strftime(closed.closed_on, '%Y-%m-%d') as closed_on
from months
left join shown_months on months.month = shown_months.month
left join asked on months.month = asked.month
left join closed on months.month = closed.month
order by months.month
