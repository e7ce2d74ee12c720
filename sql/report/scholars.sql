-- One row per scholar whom anyone has opened or any answer has cited, by opens and then answers.
-- Only the catalog's scholars are named: any other id is text from a person's file.
with opened as (
    select
        scholar_id,
        count(*) as people,
        cast(sum(open_count) as bigint) as open_count
    from scholar_counts
    group by scholar_id
),

cited as (
    select
        topic_id as scholar_id,
        cast(sum(mentions) as bigint) as answers
    from chat_topics
    where kind = 'scholar'
    group by topic_id
)

select
    coalesce(catalog_scholars.name, catalog_scholars.scholar_id) as scholar,
    coalesce(opened.people, 0) as opened_by,
    coalesce(opened.open_count, 0) as opens,
    coalesce(cited.answers, 0) as citations
from catalog_scholars
left join opened on catalog_scholars.scholar_id = opened.scholar_id
left join cited on catalog_scholars.scholar_id = cited.scholar_id
where opens + citations > 0
order by opens desc, citations desc, catalog_scholars.scholar_id asc
