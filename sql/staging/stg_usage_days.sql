-- One row per user and UTC day that has a query counter.
select
    user_key,
    case when length(day) = 10 then instant(day) end as usage_day,
    query_count,
    case
        when usage_day is null then reject('amicus_usage', day, 'day is not a YYYY-MM-DD date')
        when query_count < 0 then reject('amicus_usage', day, 'query_count is negative')
    end as bad_row
from raw_amicus_usage
