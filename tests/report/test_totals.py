"""`fleet_totals`: the trend, and months that hold."""

import shutil
from datetime import date, timedelta

import polars as pl
import pytest

from amicus.report import stored, totals
from tests.helpers import NOW, User, ago
from tests.report.conftest import read, run, totals_file, values
from tests.report.frames import figures_of

RELEASED_COUNTS = (
    *("users", "opted_out", "failed", "deferred", "profiles", "thin", "shortened"),
    *("median_tokens", "askers_30_days", "queries_30_days", "rows_left_out"),
)


@pytest.fixture
def source(user):
    return User(user.path.with_name("other.db")).path.parent


@pytest.fixture
def october(tmp_path):
    """Eight people, who made 4,327 queries in October."""
    queries = (1500, 1400, 382, 209, 209, 209, 209, 209)
    return [User(tmp_path / f"{n}.db").used("2026-10-31", made) for n, made in enumerate(queries)]


def days(source):
    return pl.read_parquet(totals_file(source)).select(pl.col("run_day").cast(str), "users").rows()


def figures_of_october(source):
    (row,) = [row for row in read(source).months if row["month"] == "2026-10"]
    return row["queries"], row["closed_queries"], row["closed_askers"], row["closed_on"]


def test_a_day_has_one_row_which_is_its_last_runs(source):
    run(source, ago(days=1))
    run(source, ago(hours=2))
    User(source / "third.db")
    run(source)
    run(source, ago(days=5), on=NOW)
    assert days(source) == [("2026-12-15", 3), ("2026-12-19", 2), ("2026-12-20", 3)]


def test_a_run_dated_by_hand_does_not_replace_a_day_that_really_had_a_run(source):
    run(source, "2020-03-01T23:00", on=NOW)
    User(source / "third.db")
    run(source, None, on="2020-03-01T03:00")
    User(source / "fourth.db")
    run(source, "2020-03-01T23:00", on=NOW)
    assert days(source) == [("2020-03-01", 3)]


def test_a_look_at_another_time_is_no_part_of_the_trend(source):
    run(source, "2026-03-01", on=NOW)
    run(source, NOW + timedelta(days=400), on=NOW)
    run(source, None, on=NOW)
    assert values(read(source).trend, "run_day") == [("2026-12-20",)]
    run(source, ago(days=1), on=NOW)
    assert read(source).trend == []


def test_a_closed_month_holds_when_people_clear_their_chats_opt_out_or_leave(october, tmp_path):
    run(tmp_path, "2026-11-01T02:00")
    october[0].sql("DELETE FROM amicus_usage")
    october[1].prefers("amicusEnabled", "0")
    october[2].path.unlink()
    (tmp_path / "broken.db").write_text("not SQLite " * 100)
    run(tmp_path, "2026-11-01T23:00")
    assert figures_of_october(tmp_path) == (1045, 4327, 8, "2026-11-01")
    october[3].path.unlink()
    (tmp_path / "broken.db").unlink()
    run(tmp_path, "2026-11-02")
    assert figures_of_october(tmp_path) == (None, 4327, 8, "2026-11-01")


def test_a_month_closes_on_the_first_day_on_which_no_file_fails(october, tmp_path):
    whole = october[0].path.read_bytes()
    october[0].path.write_text("not SQLite " * 100)
    run(tmp_path, "2026-11-01")
    assert figures_of_october(tmp_path) == (2827, None, None, None)
    october[0].path.write_bytes(whole)
    run(tmp_path, "2026-11-02")
    assert figures_of_october(tmp_path) == (4327, 4327, 8, "2026-11-02")


def test_a_live_day_closes_a_month_before_an_earlier_one_dated_by_hand(october, tmp_path):
    run(tmp_path, "2026-11-01", on="2026-10-31")
    assert figures_of_october(tmp_path) == (4327, 4327, 8, "2026-11-01")
    october[0].used("2026-10-31", 1501)
    run(tmp_path, "2026-11-03")
    assert figures_of_october(tmp_path) == (4328, 4328, 8, "2026-11-03")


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

    today = totals.upgraded(released).with_columns(run_day=NOW.date(), previous_month_is_whole=True)
    table = totals.with_row(released, today)
    assert table.head(1).select(released.columns).equals(released)
    assert table.drop(released.columns).row(0) == (None,) * 4
    assert figures_of(9, days=table).months[-2]["closed_on"] == "2026-12-20"


def test_a_column_that_a_later_release_added_is_kept(source):
    run(source, ago(days=1))
    stored.edit_totals(source, lambda table: table.with_columns(added=7))
    run(source)
    assert pl.read_parquet(totals_file(source))["added"].to_list() == [7, None]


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


def test_it_stores_nothing_about_fewer_than_five_people(october, tmp_path):
    for person in october[:4]:
        person.sql("DELETE FROM amicus_usage")
    run(tmp_path, "2026-11-01")
    for person in october[4:]:
        person.prefers("amicusEnabled", "0")
    run(tmp_path, "2026-11-02")
    table = pl.read_parquet(totals_file(tmp_path))
    assert set(table.dtypes) == {pl.Date, pl.Boolean, pl.Int64}
    of_asking = pl.col("^.*_30_days$", "previous_month_askers", "previous_month_queries")
    assert table.select("profiles", "thin", of_asking).rows() == [
        (8, 8, *[None] * 5),
        (4, None, *[None] * 5),
    ]
    assert figures_of_october(tmp_path) == (None, None, None, "2026-11-01")
