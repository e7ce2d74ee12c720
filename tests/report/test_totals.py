"""`fleet_totals`: the trend."""

import shutil
from datetime import date

import polars as pl
import pytest
import time_machine

from amicus.fleet.run import refresh
from tests.helpers import NOW, User, ago, opened
from tests.report.conftest import read, run, totals_file, values
from tests.report.frames import figures_of, with_run

RELEASED_COUNTS = (
    *("users", "opted_out", "failed", "deferred", "profiles", "thin", "shortened"),
    *("median_tokens", "askers_30_days", "queries_30_days", "rows_left_out"),
)


@pytest.fixture
def source(user):
    return User(user.path.with_name("other.db")).path.parent


def days(source):
    return pl.read_parquet(totals_file(source)).select(pl.col("run_day").cast(str), "users").rows()


def test_a_day_has_its_last_runs_row_but_one_dated_by_hand_replaces_no_live_one():
    table = None
    for users, (day, on) in enumerate([(19, 18), (20, 20), (20, 20), (20, 21), (19, 19), (15, 21)]):
        table = with_run(table, users + 1, f"2026-12-{day}", on=f"2026-12-{on}")
    assert table.select(pl.col("run_day").dt.day(), "users").rows() == [(15, 6), (19, 5), (20, 3)]


def test_a_look_at_another_time_is_no_part_of_the_trend(source):
    run(source, "2026-03-01", on=NOW)
    run(source, None, on=NOW)
    assert days(source) == [("2026-03-01", 2), ("2026-12-20", 2)]
    assert values(read(source).trend, "run_day") == [("2026-12-20",)]


def test_days_after_as_of_are_no_part_of_the_trend():
    assert figures_of(5, days=with_run(None, 5, "2026-12-21")).trend == []


def test_it_outlasts_new_rules_a_lost_manifest_and_every_other_table(source, tmp_path):
    run(source, ago(days=1))
    kept = (file := totals_file(source)).read_bytes()
    shutil.rmtree(file.parents[1])
    file.parent.mkdir(parents=True)
    file.write_bytes(kept)
    (rules := tmp_path / "rules.toml").write_text("deep_opens = 2")
    run(source, rules=rules)
    assert days(source) == [("2026-12-19", 2), ("2026-12-20", 2)]


def test_rows_of_format_4_carry_over_close_no_month_and_show_no_small_figure():
    released = pl.DataFrame(
        [(date(2026, 12, 1), True, 9, 0, 0, 0, 9, 6, 0, 50, 2, 77, 0)],
        ["run_day", "is_live", *RELEASED_COUNTS],
        orient="row",
    )
    found = figures_of(9, days=released)
    assert values(found.trend, "thin", "askers_30_days", "queries_30_days") == [(6, None, None)]
    assert found.months[-2]["closed_on"] is None

    table = with_run(released, 9, "2026-12-20")
    assert table.head(1).select(released.columns).equals(released)
    assert table.drop(released.columns).row(0) == (None, None, None, None, [])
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
    table = with_run(with_run(None, 1, "2026-12-19").with_columns(added=7), 1, "2026-12-20")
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
    asked = [(range(4), "2026-10-31", 10), ([0], "2019-03-01", 77)]
    table = with_run(None, 8, "2026-11-01", asked=asked)
    table = with_run(table, 4, "2026-12-02", asked=asked)
    of_asking = pl.col("^.*_30_days$", "previous_month_askers", "previous_month_queries")
    assert table.select("profiles", "thin", of_asking, "closed_months").rows() == [
        (8, 0, *[None] * 5, [{"month": "2026-10", "askers": None, "queries": None}]),
        (4, None, *[None] * 5, []),
    ]
