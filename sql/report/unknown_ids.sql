-- One row per kind of id that the catalog lacks. The ids are counted and never named, since they
-- are text from people's files.
select
    kind,
    count(distinct unknown_id) as ids,
    count(distinct user_key) as people
from unknown_ids
group by kind
order by kind
