-- One row per plan that a profile tells of. Each journey title that is `completed`, oldest
-- completion first. At most one `active` journey, and one book or topical `plan`: the unarchived
-- one with an open step and the latest activity. Ties go to the first title.
with candidates as (
    select
        user_key,
        plan_id,
        plan_type,
        title,
        steps,
        steps_done,
        next_book_id,
        next_chapter_num,
        plan_type = 'book' and next_book_id != source_id as leaves_its_book,
        coalesce(completed_at, last_activity_at) as touched_at,
        case
            when plan_type = 'journey' and completed_at is not null then 'completed'
            when is_archived or next_step is null then null
            when plan_type = 'journey' then 'active'
            when plan_type in ('book', 'topical') then 'plan'
        end as status
    from plan_status
)

select
    user_key,
    status,
    plan_type,
    title,
    steps,
    steps_done,
    -- "A plan on Romans; next is Genesis 9" would only confuse.
    if(leaves_its_book, null, next_book_id) as next_book_id,
    if(leaves_its_book, null, next_chapter_num) as next_chapter_num,
    touched_at as last_activity_at
from candidates
where status is not null
qualify
    row_number() over (
        partition by user_key, status, if(status = 'completed', title, null)
        order by touched_at desc, title asc, plan_id asc
    ) = 1
order by user_key, status, last_activity_at, title
