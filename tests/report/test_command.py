import sqlite3
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from amicus import sql
from amicus.fleet.run import refresh
from amicus.userfile.targets import MONTHS
from tests.helpers import NOW, User, ago, opened
from tests.report.conftest import run, totals_file, values


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.parquet")}


@pytest.fixture
def five(tmp_path):
    return [User(tmp_path / "five" / f"{n}.db") for n in range(5)]


def test_json_has_the_result_of_every_query_and_the_page_is_written_too(cli, five, tmp_path):
    for person in five:
        person.used("2026-11-03", 50)
    run(source := five[0].path.parent)
    found = cli("report", source, "--json", "--output", tmp_path / "page.html").json
    assert found.keys() == {"as_of", "warnings", *(p.stem for p in sql.ROOT.glob("report/*.sql"))}
    assert (found["as_of"], found["totals"]["users"]) == ("2026-12-20T12:00:00.000Z", 5)
    assert "250 queries in November" in (tmp_path / "page.html").read_text("utf-8")


def test_it_shows_the_last_run_under_its_rules_and_touches_nothing(cli, five, home, monkeypatch):
    source = five[0].path.parent
    (theirs := source / "run.toml").write_text("deep_opens = 2")
    (ours := source / "report.toml").write_text("monthly_quotas = [50, 10]")
    for person in five:
        person.read("job", 1, 2, 3, 4, 5).opened("calvin", 3).used("2026-12-01", 10)
    run(source, rules=theirs)
    five[0].used("2026-12-02", 1)
    before = contents(home)
    monkeypatch.setattr(sqlite3, "connect", lambda *args, **kwargs: pytest.fail("opened a file"))
    found = cli("report", source, "--json", "--rules", ours).json
    assert {"section": "scholars", "is_optional": False, "profiles": 5} in found["sections"]
    running = [(row["quota"], row["at_quota"]) for row in found["quotas"] if row["is_partial"]]
    assert running == [(10, 5), (50, 0)]
    assert (found["warnings"], contents(home)) == ([], before)
    ours.write_text("monthly_quotas = []")
    assert cli("report", source, "--json", "--rules", ours).json["quotas"] == []


def test_a_run_of_part_of_the_pipeline_is_not_taken_for_a_refresh(cli, user):
    run(user.path, ago(days=3))
    with opened(user.read("job", 1).path, NOW) as step:
        refresh(*step, [MONTHS.name])
    outcome = cli("report", user.path, "--json")
    assert values(outcome.json["trend"], "run_day") == [("2026-12-17",)]
    (warning,) = outcome.json["warnings"]
    assert ("profiles" in warning, "stg_usage_days" in warning) == (True, False)
    assert warning in outcome.err


def test_without_a_warehouse_it_says_to_run_first_and_makes_nothing(cli, user, home, tmp_path):
    outcome = cli("report", user.path, "--output", tmp_path / "page.html", "--json")
    assert outcome.code == 1
    assert "run `amicus run` on it first" in outcome.json["error"]
    assert not home.exists()
    assert not (tmp_path / "page.html").exists()
    assert "no such file or folder" in cli("report", tmp_path / "typo", "--json").err


def test_a_damaged_table_is_named(cli, user):
    run(user.path)
    (totals_file(user.path).with_name("book_counts.parquet")).write_bytes(b"PAR1")
    outcome = cli("report", user.path, "--json")
    assert outcome.code == 1
    assert "book_counts missing or damaged" in outcome.json["error"]


def test_an_output_that_is_absent_a_database_or_unwritable_is_refused(cli, user, tmp_path):
    oddly_named = User(tmp_path / "mine.sqlite")
    run(oddly_named.path)
    before = user.dump(), oddly_named.dump()
    assert cli("report", oddly_named.path).code == 2
    for database in (user.path, f"{user.path}-wal", oddly_named.path):
        assert cli("report", oddly_named.path, "--output", database).code == 2
    assert (user.dump(), oddly_named.dump()) == before
    outcome = cli("report", oddly_named.path, "--output", tmp_path / "nowhere" / "page.html")
    assert outcome.code == 1
    assert "page.html: cannot be written" in outcome.err


@pytest.mark.slow
def test_the_totals_step_loads_no_chart_library():
    script = "import sys, amicus.assets.report; print('altair' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_a_run_records_the_day_and_a_dry_run_does_not(cli, user):
    assert cli("run", user.path, "--no-history", "--as-of", NOW).code == 0
    assert cli("run", user.path, "--dry-run", "--as-of", ago(days=1)).code == 0
    assert pl.read_parquet(totals_file(user.path))["run_day"].to_list() == [NOW.date()]


@pytest.mark.slow
def test_the_demo_ends_with_a_report_that_has_a_trend_of_its_own(cli, tmp_path):
    run(tmp_path, ago(days=100))
    made = cli("demo", tmp_path, "--users", 6, "--as-of", NOW, "--json").json
    assert (made["users"], made["read"], made["written"], made["opted_out"]) == (6, 6, 6, 0)
    assert "Users held at 6 since 13 December" in Path(made["report"]).read_text("utf-8")
    found = cli("report", tmp_path, "--json").json
    assert [row["users"] for row in found["trend"]] == [4, 5, 6, 6]
    assert found["months"][-2]["closed_on"] == "2026-12-20"


def test_the_demo_leaves_the_totals_of_real_users_alone(cli, user, home):
    run(user.path.parent)
    before = contents(home)
    assert cli("demo", user.path.parent).code == 1
    assert contents(home) == before
