-- One row per band of ten tokens that holds a profile. A band includes both of its ends.
select
    (token_count - 1) // 10 * 10 + 1 as from_tokens,
    from_tokens + 9 as to_tokens,
    count(*) as profiles
from profiles
group by all
order by from_tokens
