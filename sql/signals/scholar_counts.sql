-- One row per user and scholar opened, most opened first. Ties go to the first id.
-- The first $top_scholars of each user are `is_top`.
with counts as (
    select
        user_key,
        scholar_id,
        cast(sum(open_count) as bigint) as open_count
    from stg_scholar_opens
    group by all
)

select
    counts.user_key,
    counts.scholar_id,
    catalog_scholars.tradition,
    counts.open_count,
    row_number() over (
        partition by counts.user_key order by counts.open_count desc, counts.scholar_id asc
    ) <= $top_scholars as is_top
from counts
left join catalog_scholars on counts.scholar_id = catalog_scholars.scholar_id
order by counts.user_key asc, counts.open_count desc, counts.scholar_id asc
