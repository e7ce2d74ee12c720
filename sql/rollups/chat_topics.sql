-- One row per user and topic. For a `book`, `mentions` counts the threads that are about it.
-- For a `scholar`, it counts the answers that cite them. Citations also name panels that are no
-- scholar's, so only those in the catalog count.
with books as (
    select
        user_key,
        book_id as topic_id,
        count(*) as mentions
    from stg_threads
    where book_id is not null
    group by all
),

scholars as (
    select
        citations.user_key,
        coalesce(by_id.scholar_id, by_panel.scholar_id) as topic_id,
        count(distinct citations.message_id) as mentions
    from raw_amicus_citations as citations
    inner join stg_messages as messages
        on citations.user_key = messages.user_key and citations.message_id = messages.message_id
    left join catalog_scholars as by_id on citations.cited_scholar = by_id.scholar_id
    left join catalog_scholars as by_panel on citations.cited_scholar = by_panel.panel_key
    where topic_id is not null
    group by all
)

select
    user_key,
    'book' as kind,
    topic_id,
    mentions
from books
union all
select
    user_key,
    'scholar' as kind,
    topic_id,
    mentions
from scholars
order by user_key, kind, topic_id
