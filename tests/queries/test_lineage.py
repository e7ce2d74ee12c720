import pytest

from amicus.engine import duck


@pytest.mark.parametrize(
    ("query", "tables"),
    [
        ("select extract(year from visited_at) from stg_chapters", ["stg_chapters"]),
        ("select 1 from a, b as c, (select 1 from d)", ["a", "b", "d"]),
        ("select 1 from a where x is distinct from y", ["a"]),
        ("-- from nowhere\nselect 'from here' from A anti join b using (x)", ["a", "b"]),
        ("with c as (select 1 from a), d as (from c) from d union all from b", ["a", "b"]),
        ("with a as (select 1 from a where x in (from b)) from a", ["a", "b"]),
        ("with recursive r as (from a union all from r) from r", ["a"]),
    ],
)
def test_lineage_is_the_tables_that_a_query_reads(query, tables):
    assert list(duck.lineage(query).tables) == tables


def test_only_real_parameters_count():
    assert duck.lineage("-- $as_of\nselect '$5', $focus_days").parameters == ("focus_days",)
