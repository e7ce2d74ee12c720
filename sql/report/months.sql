-- One row per month: each of the `shown_months`, and any earlier one that had a query.
-- An asker made at least one query in the month. The running month `is_partial`.
-- A month is closed by the next month's first day of totals that counted it whole, up to $as_of.
-- A live day goes before one that was dated by hand.
with asked as (
    select
        month,
        count(*) as askers,
        cast(sum(query_count) as bigint) as queries
    from asked_monthly
    group by all
),

closed as (
    select
        strftime(run_day - to_months(1), '%Y-%m') as month,
        previous_month_askers,
        previous_month_queries,
        run_day
    from fleet_totals
    where previous_month_is_whole and run_day <= $as_of
    qualify row_number() over (partition by month order by is_live desc, run_day asc) = 1
),

months as (
    select month from shown_months
    union
    select month from asked
    union
    select month from closed
    where previous_month_queries > 0
)

select
    months.month,
    coalesce(asked.askers, 0) as askers,
    coalesce(asked.queries, 0) as queries,
    coalesce(shown_months.is_partial, false) as is_partial,
    closed.previous_month_askers as closed_askers,
    closed.previous_month_queries as closed_queries,
    strftime(closed.run_day, '%Y-%m-%d') as closed_on
from months
left join shown_months on months.month = shown_months.month
left join asked on months.month = asked.month
left join closed on months.month = closed.month
order by months.month
