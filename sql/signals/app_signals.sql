-- One row per user under app compatibility: the signals as the shipped app computes them at $as_of.
-- Its numbers are the app's, not our rules: windows of 30 and 14 days that hide no later visit, a
-- focus at 3, and the last 10 chapters with ties in the order of its table.
with chapters as (
    select
        stg_chapters.user_key,
        stg_chapters.book_id,
        stg_chapters.chapter_num,
        stg_chapters.visited_at,
        stg_chapters.row_order,
        catalog_books.genre,
        stg_chapters.visited_at >= $as_of - interval 30 day as in_30_days,
        stg_chapters.visited_at >= $as_of - interval 14 day as in_14_days
    from stg_chapters
    inner join user_files on stg_chapters.user_key = user_files.user_key and user_files.app_compat
    left join catalog_books on stg_chapters.book_id = catalog_books.book_id
),

totals as (
    select
        user_key,
        count(*) as chapters_read,
        count(*) filter (where in_30_days) as recently_read,
        list_transform(
            max_by(struct_pack(book_id, chapter_num, visited_at), (visited_at, -row_order), 10),
            lambda visit: struct_pack(
                book_id := visit['book_id'],
                chapter_num := visit['chapter_num'],
                last_visit := strftime(visit['visited_at'], '%Y-%m-%d %H:%M:%S')
            )
        ) as recent_chapters,
        least(
            leaves_window(min(visited_at) filter (where in_30_days), 30),
            leaves_window(min(visited_at) filter (where in_14_days), 14)
        ) as changes_at
    from chapters
    group by all
),

shares as (
    select
        user_key,
        genre,
        count(*) / sum(count(*)) over (partition by user_key) as genre_share
    from chapters
    where genre is not null
    group by user_key, genre
),

genres as (
    select
        user_key,
        list(struct_pack(name := genre, share := genre_share) order by genre) as genres
    from shares
    group by all
),

focus as (
    select
        user_key,
        struct_pack(
            book_id := book_id, chapters_in_range := count(*), days_in_range := 14
        ) as current_focus
    from chapters
    where in_14_days
    group by user_key, book_id
    having count(*) >= 3
    qualify row_number() over (partition by user_key order by count(*) desc, book_id asc) = 1
)

select
    user_files.user_key,
    coalesce(totals.chapters_read, 0) as total_chapters_read,
    coalesce(totals.recently_read, 0) as last_30_day_chapters,
    genres.genres,
    totals.recent_chapters,
    focus.current_focus,
    totals.changes_at
from user_files
left join totals on user_files.user_key = totals.user_key
left join genres on user_files.user_key = genres.user_key
left join focus on user_files.user_key = focus.user_key
where user_files.app_compat
order by user_files.user_key
