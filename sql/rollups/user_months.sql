-- One row per user and UTC month, from their first activity to the month of $as_of, with zeros for
-- quiet months. Activity in a later month, or over 20 years before, is left out as a wrong clock's.
-- Of $as_of it uses the month alone, so its rows hold until that ends.
with parts as (
    select
        user_key,
        month,
        chapters_last_visited,
        notes,
        bookmarks,
        highlights
    from study_activity_monthly
    union all by name
    select
        user_key,
        month,
        opens as scholar_opens
    from scholar_opens_monthly
    union all by name
    select
        user_key,
        strftime(done_at, '%Y-%m') as month,
        1 as steps_done
    from stg_plan_items
    where done_at is not null
    union all by name
    select
        user_key,
        month,
        query_count,
        user_messages
    from monthly_usage
    where query_count > 0 or user_messages > 0
),

active as (
    select
        user_key,
        cast(month || '-01' as date) as month_start,
        sum(chapters_last_visited) as chapters_last_visited,
        sum(notes) as notes,
        sum(bookmarks) as bookmarks,
        sum(highlights) as highlights,
        sum(scholar_opens) as scholar_opens,
        sum(steps_done) as steps_done,
        sum(query_count) as query_count,
        sum(user_messages) as user_messages
    from parts
    where date_diff('month', month_start, $as_of) between 0 and 20 * 12
    group by all
),

calendar as (
    select
        user_key,
        min(month_start) as first_start,
        unnest(generate_series(min(month_start), $as_of, interval 1 month)) as this_start
    from active
    group by user_key
)

select
    calendar.user_key,
    strftime(calendar.this_start, '%Y-%m') as month,
    strftime(calendar.first_start, '%Y-%m') as first_month,
    date_diff('month', calendar.first_start, calendar.this_start) as months_since_first,
    active.user_key is not null as is_active,
    cast(coalesce(active.chapters_last_visited, 0) as bigint) as chapters_last_visited,
    cast(coalesce(active.notes, 0) as bigint) as notes,
    cast(coalesce(active.bookmarks, 0) as bigint) as bookmarks,
    cast(coalesce(active.highlights, 0) as bigint) as highlights,
    cast(coalesce(active.scholar_opens, 0) as bigint) as scholar_opens,
    cast(coalesce(active.steps_done, 0) as bigint) as steps_done,
    cast(coalesce(active.query_count, 0) as bigint) as query_count,
    cast(coalesce(active.user_messages, 0) as bigint) as user_messages
from calendar
left join active
    on calendar.user_key = active.user_key and calendar.this_start = active.month_start
order by calendar.user_key, calendar.this_start
