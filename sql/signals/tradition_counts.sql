-- One row per user and tradition: how often they opened its scholars, most opened first.
-- Ties go to the first name.
select
    user_key,
    tradition,
    cast(sum(open_count) as bigint) as opens
from scholar_counts
where tradition is not null
group by user_key, tradition
order by user_key asc, opens desc, tradition asc
