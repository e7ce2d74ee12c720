-- One row per scholar whom enough people have opened or had cited, by opens and then citations.
-- The other opens and citations have no id in the inputs, and share a last row that `is_folded`.
-- So a scholar's figure is null where it has too few people of its own.
with opened as (
    select
        scholar_id,
        count(distinct user_key) as opened_by,
        cast(sum(open_count) as bigint) as opens
    from scholars_opened
    group by scholar_id
),

cited as (
    select
        scholar_id,
        cast(sum(mentions) as bigint) as citations
    from scholars_cited
    group by scholar_id
),

both_counts as (
    select
        coalesce(opened.scholar_id, cited.scholar_id) as scholar_id,
        opened.opened_by,
        opened.opens,
        cited.citations
    from opened
    full join cited on opened.scholar_id is not distinct from cited.scholar_id
)

select
    coalesce(catalog_scholars.name, both_counts.scholar_id, 'Other scholars') as scholar,
    both_counts.opened_by,
    both_counts.opens,
    both_counts.citations,
    both_counts.scholar_id is null as is_folded
from both_counts
left join catalog_scholars on both_counts.scholar_id = catalog_scholars.scholar_id
order by
    is_folded asc, both_counts.opens desc, both_counts.citations desc, both_counts.scholar_id asc
