"""Our queries run on kept plans for one user, and through DuckDB's optimizer for many."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from datetime import timedelta

import duckdb
import polars as pl
import pytest
from dagster import DagsterExecutionInterruptedError

from amicus import demo
from amicus.engine import duck
from amicus.engine.builtin import builtin
from amicus.profile.rules import RECENT_CHAPTERS, TOP_SCHOLARS, Rules
from tests.helpers import NOW, User
from tests.queries.conftest import tables_of

RULES = asdict(Rules()) | {"recent_chapters": RECENT_CHAPTERS, "top_scholars": TOP_SCHOLARS}
TWICE = "with twice as materialized (select 2 * n as n from numbers) from twice order by n"


@pytest.fixture(scope="module")
def batches(tmp_path_factory):
    users = [User(path) for path in demo.generate(tmp_path_factory.mktemp("demo"), 4, as_of=NOW)]
    for chapter, at in enumerate(("never", "0001-01-01 00:00:00", "9999-12-31 23:59:59")):
        users[0].read("tobit", chapter, at=at)
    return [tables_of(users[0]), tables_of(), tables_of(*users[1:])]


def doubled(numbers):
    inputs = {"numbers": pl.DataFrame({"n": numbers})}
    return duck.run(TWICE, inputs, {}, keep_plan=True)["n"].to_list()


@pytest.mark.parametrize("query", builtin().queries, ids=lambda query: query.name)
def test_a_kept_plan_gives_what_a_new_one_does_for_other_people_and_times(batches, query):
    for number, table in enumerate(batches):
        inputs = {name: table(name) for name in duck.lineage(query.text).tables}
        values = RULES | {"as_of": NOW.replace(tzinfo=None) - timedelta(days=20 * number)}
        kept = duck.run(query.text, inputs, values, keep_plan=True)
        new = duck.run(query.text, inputs, values)
        assert (kept.schema, kept.rows()) == (new.schema, new.rows())


def test_threads_that_run_one_query_each_get_their_own_rows():
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(doubled, ([n, n + 1] for n in range(100))))
    assert results == [[2 * n, 2 * n + 2] for n in range(100)]


def test_a_query_runs_again_after_it_failed_and_on_columns_of_another_type():
    with pytest.raises(duckdb.OutOfRangeException):
        doubled([2**62])
    assert (doubled([1]), doubled([0.25])) == ([2], [0.5])


@pytest.mark.parametrize("interrupt", [KeyboardInterrupt, DagsterExecutionInterruptedError])
def test_an_interrupt_while_a_kept_plan_reads_a_frame_is_no_failure_of_the_query(interrupt):
    class Interrupted(pl.DataFrame):
        def __arrow_c_stream__(self, requested_schema=None):
            raise interrupt

    doubled([1])
    with pytest.raises(KeyboardInterrupt):
        duck.run(TWICE, {"numbers": Interrupted({"n": [1]})}, {}, keep_plan=True)


def test_a_parameters_name_in_a_comment_or_a_string_stays_as_it_is():
    query = "-- It isn't $absent.\nselect '-- $days' as said, $days as days"
    assert duck.run(query, {}, {"days": 3}, keep_plan=True).rows() == [("-- $days", 3)]
