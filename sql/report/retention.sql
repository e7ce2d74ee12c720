-- One row per first month of asking, among the `shown_months`, and month from then on:
-- how many `people` began then, and how many of them were `askers` in that month.
with asked as (
    select
        month,
        min(month) over (partition by user_key) as first_month
    from asked_monthly
),

counts as (
    select
        first_month,
        month,
        count(*) as askers
    from asked
    group by all
),

cohorts as (
    select
        counts.first_month,
        counts.askers as people
    from counts
    inner join shown_months on counts.first_month = shown_months.month
    where counts.month = counts.first_month
)

select
    cohorts.first_month,
    shown_months.month,
    row_number() over (
        partition by cohorts.first_month order by shown_months.month
    ) - 1 as months_later,
    cohorts.people,
    coalesce(counts.askers, 0) as askers,
    shown_months.is_partial
from cohorts
inner join shown_months on cohorts.first_month <= shown_months.month
left join counts on cohorts.first_month = counts.first_month and shown_months.month = counts.month
order by cohorts.first_month, months_later
