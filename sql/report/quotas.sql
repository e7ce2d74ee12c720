-- One row per quota and shown month: the `people` who used 80% of it or more, and how many of them
-- are near it, exactly at it, and past it.
-- A person's plan is not in their file, so each is held against every quota. The app refuses
-- queries at the quota, so someone past the lowest is likely on a higher plan.
select
    monthly_quotas.quota,
    shown_months.month,
    count(*) filter (where asked_monthly.query_count >= 0.8 * monthly_quotas.quota) as people,
    count(*) filter (
        where asked_monthly.query_count >= 0.8 * monthly_quotas.quota
        and asked_monthly.query_count < monthly_quotas.quota
    ) as near_quota,
    count(*) filter (where asked_monthly.query_count = monthly_quotas.quota) as at_quota,
    count(*) filter (where asked_monthly.query_count > monthly_quotas.quota) as past_quota,
    shown_months.is_partial
from monthly_quotas
cross join shown_months
left join asked_monthly on shown_months.month = asked_monthly.month
group by all
order by monthly_quotas.quota, shown_months.month
