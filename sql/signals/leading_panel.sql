-- At most one row per user: the kind of panel that they have opened in most sections, and how many
-- first opens they have of any kind. Ties go to the first `panel_type`.
select
    user_key,
    panel_type,
    count(*) as opens,
    cast(sum(count(*)) over (partition by user_key) as bigint) as all_opens
from raw_study_depth
group by user_key, panel_type
qualify row_number() over (partition by user_key order by opens desc, panel_type asc) = 1
order by user_key
