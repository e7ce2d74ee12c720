-- One row per user and UTC month with any study activity.
-- The app keeps only a chapter's latest visit, so reading it again moves it to a later month.
with events as (
    select
        user_key,
        date_trunc('month', visited_at) as month_start,
        'reading_progress' as source_table
    from stg_chapters
    union all
    select
        user_key,
        date_trunc('month', made_at) as month_start,
        source_table
    from stg_annotations
)

select
    user_key,
    strftime(month_start, '%Y-%m') as month,
    count(*) filter (where source_table = 'reading_progress') as chapters_last_visited,
    count(*) filter (where source_table = 'user_notes') as notes,
    count(*) filter (where source_table = 'bookmarks') as bookmarks,
    count(*) filter (where source_table = 'verse_highlights') as highlights
from events
group by user_key, month_start
order by user_key, month_start
