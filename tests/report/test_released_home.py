"""An AMICUS_HOME of format 5, which that release's own code made.

Its warehouse `prod` read a.db to h.db from /srv/users on five days, with the default settings.
All that b has read is Habakkuk 1, and the others Job 1. Each asked 10 questions on 31 October
and 20 on 30 November. On 2 November a had cleared her chats, and on 1 December h was erased.
"""

import shutil
from pathlib import Path

import polars as pl
import pytest
import time_machine

from tests.helpers import NOW, User

RELEASED = Path(__file__).parents[1] / "fixtures" / "format-5-home"
TOTALS = Path("sources", "prod", "warehouse", "fleet_totals.parquet")
CLOSED = {
    "2026-09": (0, 0, "2026-10-31"),
    "2026-10": (8, 80, "2026-11-01"),
    "2026-11": (8, 160, "2026-12-01"),
}


@pytest.fixture
def source(tmp_path, home):
    """A later backup of those people, in which the erased file has come back."""
    shutil.copytree(RELEASED, home)
    for name in "abcdefgh":
        user = User(tmp_path / f"{name}.db").used("2026-11-30", 20)
        user.read("habakkuk" if name == "b" else "job", 1, at="2026-10-20 10:00:00")
        if name != "a":
            user.used("2026-10-31", 10)
    with time_machine.travel(NOW):
        yield tmp_path


def closed(cli, source):
    months = cli("report", source, "--warehouse", "prod", "--json").json["months"]
    return {
        row["month"]: (row["closed_askers"], row["closed_queries"], row["closed_on"])
        for row in months
        if row["closed_on"]
    }


def test_its_totals_closed_months_and_erasure_carry_over(source, cli, home, logged):
    outcome = cli("run", source, "--warehouse", "prod", "--no-history", "--json")

    assert (outcome.code, outcome.json["users"], logged()) == (0, 7, [])
    old, new = pl.read_parquet(RELEASED / TOTALS), pl.read_parquet(home / TOTALS)
    assert new.head(-1).select(old.columns).equals(old)
    assert new["run_day"][-1] == NOW.date()
    assert closed(cli, source) == CLOSED
    profiles = pl.read_parquet((home / TOTALS).with_stem("profiles"))
    assert profiles["user_key"].to_list() == [f"{name}.db" for name in "abcdefg"]


def test_its_report_has_the_closed_months_before_any_new_run(source, cli):
    assert closed(cli, source) == CLOSED
    found = cli("report", source, "--warehouse", "prod", "--json").json
    assert "not plan_status, scholar_opens_monthly." in found["warnings"][0]
    assert (found["rising_scholars"], found["journeys"]) == (None, None)


def test_a_month_that_it_closed_can_be_recounted_and_then_stays_down(source, cli):
    assert cli("sources", "recount", "prod", "2026-10").out == (
        "2026-10 was closed at 80 queries by 8 people."
        " It is now closed at 60 queries by 6 people.\n"
    )
    assert cli("run", source, "--warehouse", "prod", "--no-history").code == 0
    assert closed(cli, source) == CLOSED | {"2026-10": (6, 60, "2026-12-02")}
