-- One row per user, scholar whose panel they opened, and UTC month in which the session began.
-- The month is null if the session is missing, or its start is not a time.
-- An unknown `scholar_id` counts as it is. An unknown `panel_type` is no scholar.
with opens as (
    select
        user_key,
        nullif(scholar_id, '') as given_id,
        coalesce(nullif(scholar_id, ''), panel_type) as id_or_key,
        session_id,
        count(*) as open_count
    from raw_study_session_events
    where event_type in ('panel_open', 'scholar_view')
    group by all
),

resolved as (
    select
        opens.user_key,
        date_trunc('month', instant(sessions.started_at)) as month_start,
        opens.open_count,
        coalesce(by_id.scholar_id, by_panel.scholar_id, opens.given_id) as scholar_id
    from opens
    left join raw_session_starts as sessions
        on opens.user_key = sessions.user_key and opens.session_id = sessions.id
    left join catalog_scholars as by_id on opens.id_or_key = by_id.scholar_id
    left join catalog_scholars as by_panel on opens.id_or_key = by_panel.panel_key
)

select
    user_key,
    scholar_id,
    month_start,
    cast(sum(open_count) as bigint) as open_count
from resolved
where scholar_id is not null
group by user_key, scholar_id, month_start
order by user_key, scholar_id, month_start
