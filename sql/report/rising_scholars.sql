-- One row per scholar whom more people opened in the last whole `month` than in the month before.
with months as (
    select
        strftime($as_of - to_months(1), '%Y-%m') as month,
        strftime($as_of - to_months(2), '%Y-%m') as month_before
),

opened as (
    select
        catalog_scholars.name as scholar,
        months.month,
        count(*) filter (where opens.month = months.month) as opened_by,
        count(*) filter (where opens.month = months.month_before) as opened_by_before
    from scholar_opens_monthly as opens
    inner join catalog_scholars on opens.scholar_id = catalog_scholars.scholar_id
    cross join months
    group by opens.scholar_id, catalog_scholars.name, months.month
)

select
    scholar,
    month,
    opened_by,
    opened_by_before
from opened
where opened_by > opened_by_before
order by scholar
