-- One row per scholar whom enough people have opened, or have had cited to them.
-- The other scholars have no id in `scholars_met`, and share a row that `is_folded`.
select
    coalesce(catalog_scholars.name, 'Other scholars') as scholar,
    count(distinct met.user_key) filter (where met.kind = 'opened') as opened_by,
    cast(coalesce(sum(met.times) filter (where met.kind = 'opened'), 0) as bigint) as opens,
    count(distinct met.user_key) filter (where met.kind = 'cited') as cited_to,
    cast(coalesce(sum(met.times) filter (where met.kind = 'cited'), 0) as bigint) as citations,
    met.scholar_id is null as is_folded
from scholars_met as met
left join catalog_scholars on met.scholar_id = catalog_scholars.scholar_id
group by met.scholar_id, catalog_scholars.name
order by met.scholar_id
