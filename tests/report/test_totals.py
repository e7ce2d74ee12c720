"""`fleet_totals`: the trend, and months that hold."""

import shutil
from datetime import date
from functools import reduce

import polars as pl
import pytest
import time_machine

from amicus.fleet.run import refresh
from amicus.report import totals
from tests.helpers import NOW, User, ago, opened
from tests.report.conftest import read, run, totals_file, values
from tests.report.frames import figures_of, totals_of

RELEASED_COUNTS = (
    *("users", "opted_out", "failed", "deferred", "profiles", "thin", "shortened"),
    *("median_tokens", "askers_30_days", "queries_30_days", "rows_left_out"),
)


@pytest.fixture
def source(user):
    return User(user.path.with_name("other.db")).path.parent


def days(source):
    return pl.read_parquet(totals_file(source)).select(pl.col("run_day").cast(str), "users").rows()


def stored(*rows):
    return reduce(totals.with_row, rows)


def october(found):
    (row,) = [row for row in found.months if row["month"] == "2026-10"]
    return row["queries"], row["closed_queries"], row["closed_askers"], row["closed_on"]


def counted(day, people, **run):
    """The totals of a run on `day` that found `people` with 10 queries each in October."""
    return totals_of(people, day, asked=[(range(people), "2026-10-31", 10)], **run)


def test_a_day_has_its_last_runs_row_but_one_dated_by_hand_replaces_no_live_one():
    table = stored(
        totals_of(1, "2026-12-19", is_live=False),
        totals_of(2, "2026-12-20"),
        totals_of(3, "2026-12-20"),
        totals_of(4, "2026-12-20", is_live=False),
        totals_of(5, "2026-12-19"),
        totals_of(6, "2026-12-15", is_live=False),
    )
    assert table.select(pl.col("run_day").dt.day(), "users").rows() == [(15, 6), (19, 5), (20, 3)]


def test_a_look_at_another_time_is_no_part_of_the_trend(source):
    run(source, "2026-03-01", on=NOW)
    run(source, None, on=NOW)
    assert days(source) == [("2026-03-01", 2), ("2026-12-20", 2)]
    assert values(read(source).trend, "run_day") == [("2026-12-20",)]


def test_days_after_as_of_are_no_part_of_the_trend_and_close_no_month():
    found = figures_of(5, days=stored(totals_of(5, "2026-12-21")))
    assert (found.trend, found.months[-2]["closed_on"]) == ([], None)


def test_a_closed_month_holds_when_people_clear_their_chats_opt_out_or_leave(tmp_path):
    queries = (1500, 1400, 382, 209, 209, 209, 209, 209)
    people = [User(tmp_path / f"{n}.db").used("2026-10-31", made) for n, made in enumerate(queries)]
    run(tmp_path, "2026-11-01")
    people[0].sql("DELETE FROM amicus_usage")
    people[1].prefers("amicusEnabled", "0")
    people[2].path.unlink()
    run(tmp_path, "2026-11-02")
    assert october(read(tmp_path)) == (1045, 4327, 8, "2026-11-01")


def test_a_month_closes_on_the_first_day_on_which_no_file_fails(tmp_path):
    for n in range(6):
        whole = User(path := tmp_path / f"{n}.db").used("2026-10-31", 10).path.read_bytes()
    path.write_text("not SQLite " * 100)
    run(tmp_path, "2026-11-01")
    assert october(read(tmp_path)) == (50, None, None, None)
    path.write_bytes(whole)
    run(tmp_path, "2026-11-02")
    assert october(read(tmp_path)) == (60, 60, 6, "2026-11-02")


def test_later_runs_on_the_day_that_closed_a_month_do_not_move_it():
    day = "2026-11-01"
    runs = counted(day, 7, failed=1), counted(day, 8), counted(day, 6), counted(day, 5, failed=1)
    assert october(figures_of(4, days=stored(*runs))) == (None, 80, 8, day)


def test_a_live_day_closes_a_month_before_an_earlier_one_dated_by_hand():
    by_hand, live = counted("2026-11-01", 6, is_live=False), counted("2026-11-03", 7)
    assert october(figures_of(7, days=by_hand))[1:] == (60, 6, "2026-11-01")
    assert october(figures_of(7, days=stored(by_hand, live)))[1:] == (70, 7, "2026-11-03")


def test_it_outlasts_new_rules_a_lost_manifest_and_every_other_table(source, tmp_path):
    run(source, ago(days=1))
    kept = (file := totals_file(source)).read_bytes()
    shutil.rmtree(file.parents[1])
    file.parent.mkdir(parents=True)
    file.write_bytes(kept)
    (rules := tmp_path / "rules.toml").write_text("deep_opens = 2")
    run(source, rules=rules)
    assert days(source) == [("2026-12-19", 2), ("2026-12-20", 2)]


def test_the_releases_rows_carry_over_close_no_month_and_show_no_small_figure():
    released = pl.DataFrame(
        [(date(2026, 12, 1), True, 9, 0, 0, 0, 9, 6, 0, 50, 2, 77, 0)],
        ["run_day", "is_live", *RELEASED_COUNTS],
        orient="row",
    )
    found = figures_of(9, days=released)
    assert values(found.trend, "thin", "askers_30_days", "queries_30_days") == [(6, None, None)]
    assert found.months[-2]["closed_on"] is None

    table = stored(released, totals_of(9, "2026-12-20"))
    assert table.head(1).select(released.columns).equals(released)
    assert table.drop(released.columns).row(0) == (None,) * 4
    assert figures_of(9, days=table).months[-2]["closed_on"] == "2026-12-20"


def test_a_run_on_the_clock_that_goes_on_past_midnight_is_live(source):
    with (
        time_machine.travel(NOW.replace(hour=23, minute=59)) as clock,
        opened(source, as_of=None) as step,
    ):
        refresh(*step, progress=lambda *_: clock.shift(60))
    row = pl.read_parquet(totals_file(source)).select("run_day", "is_live").row(0)
    assert row == (NOW.date(), True)


def test_a_column_that_a_later_release_added_is_kept():
    table = stored(totals_of(1, "2026-12-19").with_columns(added=7), totals_of(1, "2026-12-20"))
    assert table["added"].to_list() == [7, None]


def test_a_damaged_table_is_set_aside_and_the_warning_says_what_is_lost(source):
    run(source, ago(days=1))
    file = totals_file(source)
    file.write_bytes(damaged := file.read_bytes()[:-9])
    found = read(source)
    assert found.warnings == ["The table fleet_totals is damaged, so there is no trend."]
    assert (found.trend, file.read_bytes()) == ([], damaged)

    warnings = []
    run(source, warn=warnings.append)
    (kept,) = file.parents[1].glob("fleet_totals.damaged-*")
    (warning,) = warnings
    assert "cannot be rebuilt" in warning
    assert str(kept) in warning
    assert (kept.read_bytes(), days(source)) == (damaged, [("2026-12-20", 2)])


def test_it_stores_nothing_about_fewer_than_five_people():
    few = totals_of(8, "2026-11-01", asked=[(range(4), "2026-10-31", 10)])
    table = stored(few, totals_of(4, "2026-11-02"))
    assert set(table.dtypes) == {pl.Date, pl.Boolean, pl.Int64}
    of_asking = pl.col("^.*_30_days$", "previous_month_askers", "previous_month_queries")
    assert table.select("profiles", "thin", of_asking).rows() == [
        (8, 0, *[None] * 5),
        (4, None, *[None] * 5),
    ]
    assert october(figures_of(4, days=table)) == (None, None, None, "2026-11-01")
