"""A file is opened for two reasons: to read a change, and to write a result that differs."""

import pkgutil
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

import amicus
from amicus.engine.builtin import builtin
from amicus.engine.tables import tables_of
from amicus.fleet import run
from tests.fleet.conftest import warehouse_rows
from tests.helpers import NOW, Run, User, ago, opened, refresh
from tests.processes import free_port

SECOND = timedelta(seconds=1)


def test_only_the_files_that_changed_are_opened(fleet):
    folder = fleet()
    assert refresh(folder).report.opened == 40
    assert refresh(folder).report.opened == 0
    User(folder / "user-00002.db").read("jude", 1)
    User(folder / "user-00003.db").prefers("font", "large")
    report = refresh(folder).report
    assert (report.users, report.opened, set(report.written)) == (40, 2, {"user-00002.db"})
    assert refresh(folder).report.opened == 0


def test_a_run_with_nothing_to_do_needs_no_worker(user, monkeypatch):
    monkeypatch.setattr("amicus.fleet.workers._DASK_WAIT_SECONDS", 0.5)
    refresh(user.with_all_six_sections().path)
    nobody = f"tcp://127.0.0.1:{free_port()}"
    assert refresh(user.path, scheduler=nobody).report.users == 1


@pytest.mark.slow
def test_the_clock_and_the_rules_read_no_file_and_open_only_those_that_differ(fleet, tmp_path):
    folder, rules = fleet(), tmp_path / "rules.toml"
    rules.write_text("tradition_share = 0.5\nrecent_days = 30")
    refresh(folder)
    for change in ({"rules": str(rules)}, {"as_of": NOW + timedelta(days=1)}):
        report = refresh(folder, **change).report
        assert (report.read, report.opened) == (0, len(report.written))
        assert 0 < report.opened < 40


@pytest.mark.parametrize(
    ("visits", "last_quiet"),
    [
        ([timedelta(hours=23)], timedelta(hours=1) - SECOND),
        ([timedelta(hours=-25)], timedelta(hours=1)),
        ([timedelta(days=13)] * 3, timedelta(days=1)),
        ([timedelta(days=28)], timedelta(days=2)),
        ([timedelta(days=90)], timedelta(days=7)),
    ],
    ids=["position ends", "position begins", "14 days", "30 days", "7 days old"],
)
def test_a_file_is_skipped_until_the_very_second_of_an_edge(user, visits, last_quiet):
    for chapter, visit in enumerate(visits):
        user.read("job", chapter, at=ago(seconds=visit.total_seconds()))
    refresh(user.path)
    assert refresh(user.path, NOW + last_quiet).report.opened == 0
    with amicus.open(user.path) as db:  # The stamp in the file has the same edge.
        hits = [
            db.profile.inspect(NOW + last_quiet + late).cache_hit for late in (0 * SECOND, SECOND)
        ]
    assert hits == [True, False]
    assert refresh(user.path, NOW + last_quiet + SECOND).report.written.keys() == {"user.db"}


@pytest.mark.parametrize(
    "change",
    [{"as_of": NOW - SECOND}, {"force": True}, {"app_compat": True}, {"app_compat": False}],
)
def test_an_earlier_time_or_another_flag_is_never_skipped(user, change):
    refresh(user.with_all_six_sections().path)
    assert refresh(user.path).report.opened == 0
    assert refresh(user.path, **change).report.written.keys() == {"user.db"}


def test_a_table_in_which_no_row_moves_is_not_rewritten(user):
    User(user.with_all_six_sections().path.with_name("other.db")).used("2026-12-01", 2)
    folder = refresh(user.path.parent).warehouse.tables

    def rewritten(as_of=NOW, **options):
        def stamps():
            return {(p.stem, p.stat().st_ino, p.stat().st_mtime_ns) for p in folder.iterdir()}

        before = stamps()
        refresh(user.path.parent, as_of, **options)
        return {name for name, *_ in stamps() - before}

    assert rewritten(NOW + timedelta(hours=1)) == set()
    assert rewritten(force=True) == set()  # An earlier time, so every row is computed again.
    user.prefers("font", "large")
    assert rewritten() == set()
    user.used("2026-12-02", 1)
    assert rewritten() == {
        *("raw_amicus_usage", "stg_usage_days"),
        *("monthly_usage", "usage_daily", "user_months"),
    }


def test_a_table_is_computed_only_if_the_clock_or_a_changed_table_reaches_it(user):
    refresh(user.with_all_six_sections().path)
    tables = tables_of(builtin())

    def computed(as_of=NOW):
        with opened(user.path, as_of) as (warehouse, pipeline, settings):
            return set(run.refresh(warehouse, pipeline, settings).tables) & tables.keys()

    later = NOW + timedelta(days=8)
    by_clock = computed(later)
    assert "profiles" in by_clock
    assert by_clock.isdisjoint({"stg_chapters", "stg_messages", "monthly_usage"})
    user.used("2026-12-02", 1)
    assert computed(later) - by_clock - {*tables.extracted} == {
        *("stg_usage_days", "monthly_usage", "usage_daily", "rejected_rows")
    }


def test_an_extraction_reads_no_table_that_is_computed(user, caplog):
    refresh(user.with_all_six_sections().path).warehouse.path("stg_messages").write_text("junk")
    with opened(user.path) as step:
        run.refresh(*step, ["raw_amicus_usage"])
    assert "is damaged" not in caplog.text
    assert "stg_messages" in warehouse_rows(refresh(user.path))
    assert caplog.text.count("is damaged") == 1


def test_a_table_that_one_run_leaves_behind_is_computed_by_the_next(user):
    refresh(user.with_all_six_sections().path)
    with opened(user.used("2026-11-02", 7).path) as (warehouse, pipeline, settings):
        run.refresh(warehouse, pipeline, settings, ["raw_amicus_usage"])
        user.read("jude", 1)  # This changes none of the tables that `usage_daily` is made from.
        run.refresh(warehouse, pipeline, settings)
    assert 7 in Run(user.path).table("usage_daily")["query_count"]


@pytest.mark.parametrize(
    "moment", ["amicus.sqlite.checkpoint.empty_wal", "amicus.userfile.visit.settled"]
)
@pytest.mark.parametrize("app_first", [True, False])
def test_an_app_write_just_around_ours_is_not_missed(user, monkeypatch, moment, app_first):
    real = pkgutil.resolve_name(moment)

    def around(*args, **kwargs):
        if app_first and user.cached():
            user.read("job", 1)
        result = real(*args, **kwargs)
        if user.cached():
            user.read("job", 1)
        return result

    with monkeypatch.context() as patch:
        patch.setattr(moment, around)
        refresh(user.path)
    assert "Studied" not in user.cached()[0]
    refresh(user.path)
    assert "Studied 1 chapter" in user.cached()[0]


def test_a_dropped_table_is_made_again_by_the_next_run(user):
    refresh(user.path)
    user.sql("DROP TABLE amicus_usage_monthly")
    refresh(user.path)
    assert user.sql("SELECT count(*) FROM amicus_usage_monthly") == [(0,)]
    user.used("2026-12-01", 2).sql("DROP TABLE amicus_usage_monthly")
    assert refresh(user.path).report.written.keys() == {"user.db"}
    assert user.months() == [("2026-12", 2, 1, 2, 0, 0, 0)]


def test_a_dry_run_says_what_would_change_and_writes_nothing(fleet, cli, home):
    folder = fleet()
    with closing(sqlite3.connect(folder / "user-00002.db")) as app:
        with app:
            app.execute("INSERT INTO amicus_usage VALUES ('2020-01-01', 1)")
        shutil.copy(folder / "user-00002.db", folder / "copy.db")
        shutil.copy(folder / "user-00002.db-wal", folder / "copy.db-wal")

    def contents():
        return {path: path.read_bytes() for path in folder.glob("*") if path.suffix != ".db-shm"}

    before = contents()
    dry = cli("run", folder, "--dry-run", "--as-of", NOW, "--json").json
    assert (contents(), list(home.rglob("*.parquet"))) == (before, [])

    assert dry["written"] == len(refresh(folder).report.written) == 41
    assert dry["would_write"][0] == {
        "path": str(folder / "copy.db"),
        "tables": ["partner_profile_cache", "amicus_usage_monthly"],
    }
    assert "0 would be written" in cli("run", folder, "--dry-run", "--as-of", NOW).out
