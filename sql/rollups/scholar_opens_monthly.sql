-- One row per user, UTC month and scholar whose panel they opened in it.
-- An open's time is the start of its study session. An open without one is in no month.
select
    user_key,
    strftime(month_start, '%Y-%m') as month,
    scholar_id,
    open_count as opens
from stg_scholar_opens
where month_start is not null
order by user_key, month_start, scholar_id
