-- One row per month: each of the `shown_months`, and any earlier one that had a query.
-- An asker made at least one query in the month. The running month `is_partial`.
with asked as (
    select
        monthly_usage.month,
        count(*) as askers,
        cast(sum(monthly_usage.query_count) as bigint) as queries
    from monthly_usage
    where
        monthly_usage.query_count > 0
        and monthly_usage.month <= (select max(shown_months.month) from shown_months)
    group by all
)

select
    coalesce(asked.month, shown_months.month) as month,
    coalesce(asked.askers, 0) as askers,
    coalesce(asked.queries, 0) as queries,
    coalesce(shown_months.is_partial, false) as is_partial
from asked
full join shown_months on asked.month = shown_months.month
order by month
