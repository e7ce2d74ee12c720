-- One row per user who has a timed study session: their whole minutes of study.
select
    user_key,
    sum(duration_ms) // 60000 as minutes
from raw_study_sessions
where duration_ms > 0
group by user_key
