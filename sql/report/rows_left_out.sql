-- One row per source table and reason for leaving a row out. Both are in our words.
select
    source_table,
    reason,
    count(*) as rows_left_out,
    count(distinct user_key) as people
from rejected_rows
group by all
order by rows_left_out desc, source_table asc, reason asc
