-- One row per genre of the catalog that anyone has read, by chapters.
select
    genre,
    count(distinct user_key) as readers,
    cast(sum(chapters_read) as bigint) as chapters
from book_counts
where genre is not null
group by genre
order by chapters desc, genre asc
