"""A month's closed figure is the highest total counted since it ended."""

import shutil
from datetime import date

import polars as pl
import pytest
import time_machine
from hypothesis import given, settings
from hypothesis import strategies as st

from amicus import times
from tests.admin.conftest import assert_refused
from tests.helpers import User
from tests.report.conftest import totals_file
from tests.report.frames import figures_of, with_run

NEW_YEAR = "2027-01-01T03:00"


@pytest.fixture(scope="module")
def backups(tmp_path_factory):
    """Thirty people, who had asked 300 questions by 28 December and 450 by its end."""
    folder = tmp_path_factory.mktemp("backups")
    stale = User(folder / "stale.db").used("2026-12-10", 10).path
    fresh = User(shutil.copyfile(stale, folder / "fresh.db")).used("2026-12-30", 5).path
    return {"stale": stale, "fresh": fresh}


class Operator:
    def __init__(self, cli, source, backups):
        self.cli, self.source, self._backups = cli, source, backups

    def restore(self, backup="fresh", people=30, into="."):
        (folder := self.source / into).mkdir(parents=True, exist_ok=True)
        for n in range(people):
            shutil.copyfile(self._backups[backup], folder / f"{n}.db")

    def run(self, on, *options, code=0, within="."):
        asked = ("--warehouse", "prod", "--no-history", "--no-write-back", "--accept-removals")
        with time_machine.travel(times.parse(on)):
            outcome = self.cli("run", self.source / within, *asked, "--workers", 1, *options)
        assert outcome.code == code, outcome

    def december(self):
        months = self.cli("report", self.source, "--warehouse", "prod", "--json").json["months"]
        (row,) = (row for row in months if row["month"] == "2026-12")
        return row["queries"], row["closed_queries"], row["closed_on"]


@pytest.fixture
def prod(cli, tmp_path, backups):
    return Operator(cli, tmp_path / "latest", backups)


@pytest.mark.parametrize("counts", [(16, 30), (30, 16)])
def test_a_half_finished_sync_does_not_set_the_figure_before_or_after_the_whole(prod, counts):
    for people, on in zip(counts, (NEW_YEAR, "2027-01-01T04:00"), strict=True):
        shutil.rmtree(prod.source, ignore_errors=True)
        prod.restore(people=people)
        prod.run(on)
    assert prod.december() == (15 * counts[-1], 450, "2027-01-01")


@pytest.mark.parametrize("on", ["2027-01-02", "2027-04-02"])
def test_a_fresh_backup_raises_the_figure_of_a_stale_one_in_any_later_month(prod, on):
    prod.restore("stale")
    prod.run(NEW_YEAR)
    assert prod.december() == (300, 300, "2027-01-01")
    prod.restore("fresh")
    prod.run(on)
    assert prod.december() == (450, 450, on)


def test_a_junk_file_does_not_keep_a_month_open_and_opt_outs_do_not_lower_it(prod):
    prod.restore()
    (prod.source / "junk.db").write_text("not SQLite " * 100)
    prod.run(NEW_YEAR, code=1)
    for n in range(10):
        User(prod.source / f"{n}.db").prefers("amicusEnabled", "0")
    prod.run("2027-02-01", code=1)
    assert prod.december() == (300, 450, "2027-01-01")


def test_a_run_as_of_a_later_month_closes_nothing(prod):
    prod.restore("stale")
    prod.run("2026-12-28", "--as-of", "2027-01-15")
    assert prod.december() == (300, None, None)
    assert_refused(prod.cli("sources", "recount", "prod", "2026-12", "--json"), 1, "run")
    prod.restore("fresh")
    (prod.source / "other.db").write_text("not SQLite " * 100)
    prod.run("2027-01-20", code=1)
    assert prod.december() == (450, 450, "2027-01-20")


def test_a_recount_lowers_a_month_that_was_counted_twice_and_it_stays_down(prod):
    prod.restore(into="2026-12-31")
    prod.restore(into="2027-01-01")
    prod.run(NEW_YEAR)
    prod.run("2027-01-02", within="2027-01-01")
    assert prod.december() == (450, 900, "2027-01-01")

    with time_machine.travel(times.parse("2027-01-02T09:00")):
        outcome = prod.cli("sources", "recount", "prod", "2026-12", "--json")

    assert outcome.json == {
        "month": "2026-12",
        "before": {"askers": 60, "queries": 900, "closed_on": "2027-01-01"},
        "after": {"askers": 30, "queries": 450, "closed_on": "2027-01-02"},
    }
    prod.run("2027-01-03", within="2027-01-01")
    assert prod.december() == (450, 450, "2027-01-02")


@pytest.mark.parametrize(
    ("name", "month", "code", "cause"),
    [
        ("prod", "2026-13", 2, "YYYY-MM"),
        ("prod", "2026-11", 1, "2026-11 had not ended"),
        ("staging", "2026-10", 1, "staging has no warehouse"),
    ],
)
def test_a_recount_that_cannot_be_right_is_refused(prod, name, month, code, cause):
    prod.restore(people=1)
    prod.run("2026-11-05")
    assert_refused(prod.cli("sources", "recount", name, month, "--json"), code, cause)


def test_a_copy_of_fleet_totals_alone_brings_the_closed_months_back(cli, tmp_path, home):
    people = [User(tmp_path / f"{n}.db").used("2026-10-31", 10) for n in range(6)]
    cli("run", tmp_path, "--no-history", "--as-of", "2026-11-01")
    kept = (file := totals_file(tmp_path)).read_bytes()
    shutil.rmtree(home)
    file.parent.mkdir(parents=True)
    file.write_bytes(kept)
    people[0].sql("DELETE FROM amicus_usage")
    cli("run", tmp_path, "--no-history", "--as-of", "2026-11-02")
    october = cli("report", tmp_path, "--json").json["months"][-2]
    assert (october["queries"], october["closed_queries"]) == (50, 60)


def october(days):
    (row,) = [row for row in figures_of(9, days=days).months if row["month"] == "2026-10"]
    return row["closed_queries"], row["closed_on"]


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.sampled_from(["10-31", "11-01", "11-09", "12-05"]), st.integers(0, 9)))
)
@pytest.mark.slow
def test_after_any_runs_it_is_the_highest_count_since_the_month_ended(runs):
    days, counts = None, []
    for day, askers in runs[:5]:
        asked = [(range(askers), "2026-10-31", 10)]
        days = with_run(days, 9, f"2026-{day}", on="2026-12-20", asked=asked)
        if day.startswith("11") or (day > "11" and (askers >= 5 or counts)):
            counts.append((askers if askers >= 5 else min(askers, 1), f"2026-{day}"))
    most, day = max(counts, key=lambda count: count[0], default=(1, None))
    assert october(days) == (None if most == 1 else most * 10, day)


@pytest.mark.parametrize(
    ("rows", "closed"),
    [
        ([(1, True, True, 80), (2, True, True, 70)], (80, "2026-11-01")),
        ([(1, True, False, 80), (2, True, True, 80)], (80, "2026-11-02")),
        ([(1, True, True, 50), (2, True, False, 80)], (80, "2026-11-02")),
        ([(1, False, True, 80), (2, True, False, 70)], (80, "2026-11-01")),
        ([(1, False, True, 80), (2, True, True, 70)], (70, "2026-11-02")),
        ([(1, True, True, None)], (None, "2026-11-01")),
    ],
)
def test_a_month_that_format_5_closed_is_kept_unless_a_live_run_counted_more(rows, closed):
    released = pl.DataFrame(
        [(date(2026, 11, day), *rest, 9) for day, *rest in rows],
        {"run_day": date, "is_live": bool, "previous_month_is_whole": bool}
        | {"previous_month_queries": int, "profiles": int},
        orient="row",
    )
    assert october(released) == october(with_run(released, 9, "2026-12-20")) == closed
