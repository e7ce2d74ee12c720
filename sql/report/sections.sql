-- One row per section of the prose, in its order: the profiles that include it.
with included as (
    select unnest(sections) as section from profile_sections
)

select
    known_sections.section,
    known_sections.is_optional,
    count(included.section) as profiles
from known_sections
left join included on known_sections.section = included.section
group by known_sections.place, known_sections.section, known_sections.is_optional
order by known_sections.place
