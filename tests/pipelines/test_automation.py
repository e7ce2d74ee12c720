import os
import sqlite3
import time
from contextlib import ExitStack, closing
from datetime import timedelta
from itertools import count

import pytest
import time_machine

import amicus
from amicus import limits
from amicus.fleet import run
from amicus.sqlite import transactions
from tests.helpers import User, ago, opened, refresh
from tests.jobs import launch, regenerate
from tests.other_program import other_program
from tests.pipelines.test_checks import damaged_where_we_do_not_read


def test_no_run_on_idle_ticks_and_one_for_each_change(tick, user, source):
    refresh(source)
    assert [tick() for _ in range(5)] == [0] * 5
    for change in (lambda: user.thread(ago()), lambda: user.sql("DELETE FROM amicus_threads")):
        change()
        assert [tick(), tick()] == [1, 0]
        refresh(source)
        assert [tick(), tick()] == [0, 0]


def test_a_file_that_the_app_has_open_starts_one_run_when_it_closes(tick, user, source):
    with other_program(user.read("job", 1).path):
        assert list(refresh(source).report.deferred) == ["user.db"]
        assert [tick() for _ in range(4)] == [0] * 4
    assert [tick(), tick()] == [1, 0]
    refresh(source)
    assert ("Studied 1 chapter" in user.cached()[0], tick()) == (True, 0)


def test_a_change_in_the_wal_alone_starts_a_run(tick, user):
    refresh(user.path.parent)
    with closing(sqlite3.connect(user.path)) as app:
        app.execute("PRAGMA wal_autocheckpoint = 0")
        before = user.path.stat().st_mtime_ns
        with app:
            app.execute("INSERT INTO amicus_usage VALUES ('2026-12-20', 1)")
        assert (user.path.stat().st_mtime_ns, tick()) == (before, 1)
        refresh(user.path.parent)
        assert tick() == 0
    assert tick() == 0  # Closing moved the WAL into the file.


def test_our_own_reads_and_writes_start_no_run(tick, user, source):
    refresh(user.with_all_six_sections().path.parent)
    launch(source, job="rollup_usage")
    assert tick() == 0
    with amicus.open(user.path) as db:
        db.profile.generate(force=True)
        db.profile.hide("focus")
        db.profile.clear()
        assert tick() == 0
    regenerate(source, user="user.db", force=True)
    assert tick() == 0
    refresh(user.path, force=True, app_compat=True)
    assert tick() == 0


def test_a_new_a_broken_and_a_removed_file_each_start_one_run(tick, user):
    assert tick() == 1
    other = user.path.with_name("other.db")
    for change in (lambda: User(other), lambda: other.write_text("?" * 999), other.unlink):
        refresh(user.path.parent)
        assert tick() == 0
        change()
        assert tick() == 1


def test_a_change_during_a_run_starts_the_next_when_that_one_is_over(tick, user):
    with opened(user.path.parent) as step:
        run.refresh(*step)
        user.read("job", 1)
        assert tick() == 0
    assert tick() == 1


def test_a_failed_run_is_tried_twice_more_and_again_after_a_change(tick, user, record_run):
    for _ in range(3):
        assert tick() == 1
        record_run("FAILURE")
    assert [tick(), tick()] == [0, 0]
    user.read("job", 1)
    assert tick() == 1


def test_a_failed_run_is_not_tried_again_once_another_has_done_its_work(tick, user, record_run):
    assert tick() == 1
    record_run("FAILURE")
    refresh(user.path.parent)
    assert [tick(), tick()] == [0, 0]


@pytest.mark.parametrize(("status", "runs"), [("STARTED", 1), ("CANCELED", 0)])
def test_a_killed_run_is_tried_again_but_not_a_cancelled_one(tick, record_run, status, runs):
    assert tick() == 1
    record_run(status)
    assert tick() == 0
    with time_machine.travel(timedelta(minutes=6)):
        assert tick() == runs
    assert runs or tick.said.startswith("Changes are waiting: the run was cancelled")


def test_ten_killed_runs_do_not_hold_up_the_sensor(tick, record_run):
    for _ in range(10):
        record_run("STARTED")
    with time_machine.travel(timedelta(minutes=6)):
        assert tick() == 1


def test_a_file_that_could_not_be_written_starts_a_run_once_it_is_mended(tick, user, source):
    damaged = User(source / "damaged.db")
    sound = damaged.path.read_bytes()
    damaged_where_we_do_not_read(damaged)
    user.path.chmod(0o444)
    for mend in (lambda: user.path.chmod(0o644), lambda: damaged.path.write_bytes(sound)):
        assert refresh(source).report.unwritable
        assert tick() == 0
        mend()
        assert tick() == 1


def test_a_file_mended_just_before_the_tick_is_seen_by_it(tick, user, source, monkeypatch):
    user.path.chmod(0o444)
    assert refresh(source).report.unwritable

    def mend_and_list(path=".", scandir=os.scandir):
        if path == str(source):
            user.path.chmod(0o644)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", mend_and_list)
    assert tick() == 1


@pytest.mark.slow
def test_a_file_that_keeps_changing_gets_another_run_each_time(
    tick, source, record_run, monkeypatch
):
    def always_changed(handle, timeout, *, only_at=None):
        raise transactions.ChangedError

    with monkeypatch.context() as patch:
        patch.setattr(transactions, "writing", always_changed)
        for _ in range(2):
            assert list(refresh(source).report.deferred) == ["user.db"]
            assert tick() == 1
            record_run("SUCCESS")
    assert (list(refresh(source).report.written), tick()) == (["user.db"], 0)


def test_a_lone_asset_does_not_hide_a_change_from_the_sensor(tick, user, source):
    refresh(source)
    user.read("job", 1)
    assert launch(source, assets=["raw_reading_progress", "profiles"]).success
    assert tick() == 1


def test_locked_files_are_not_waited_for(tick, source, monkeypatch):
    users = [User(source / f"{number}.db") for number in range(6)]
    for each in users:
        each.sql("PRAGMA journal_mode = DELETE")
    refresh(source)
    waits, sleep = [], time.sleep
    with ExitStack() as stack:
        for each in users:
            each.used("2026-12-01", 1)
            app = stack.enter_context(other_program(each.path))
            app("BEGIN EXCLUSIVE")
            app("DELETE FROM amicus_usage")
        monkeypatch.setattr(time, "sleep", lambda seconds: (waits.append(seconds), sleep(seconds)))
        assert tick() == 0
        assert 0 < sum(waits) < 1
    assert tick() == 1


@pytest.mark.slow
def test_files_that_stay_locked_for_writing_share_one_wait_and_start_a_run_once_freed(
    tick, source, monkeypatch
):
    monkeypatch.setattr(limits, "LOCK_WAIT_SECONDS", 2)
    users = [User(source / f"{number}.db") for number in range(4)]
    waits, sleep = [], time.sleep
    with ExitStack() as stack:
        for each in users:
            stack.enter_context(other_program(each.path))("BEGIN IMMEDIATE")
        monkeypatch.setattr(time, "sleep", lambda seconds: (waits.append(seconds), sleep(seconds)))
        report = refresh(source, app_waits=True).report
        assert sum(waits) < 2 * limits.LOCK_WAIT_SECONDS
        assert (len(report.unwritable), list(report.written), tick()) == (4, ["user.db"], 0)
    assert "locked by another program for more than 2 seconds" in report.unwritable["0.db"]
    assert (tick(), len(refresh(source).report.written), tick()) == (1, 4, 0)


def test_a_file_with_a_rollback_journal_starts_no_run_while_it_stays_locked(
    tick, user, source, monkeypatch
):
    monkeypatch.setattr(limits, "LOCK_WAIT_SECONDS", 0.2)
    user.sql("PRAGMA journal_mode = DELETE")
    with other_program(user.path) as app:
        app("BEGIN IMMEDIATE")
        assert list(refresh(source).report.unwritable) == ["user.db"]
        assert [tick(), tick()] == [0, 0]
        app("ROLLBACK")
        assert tick() == 1


def test_a_tick_puts_nothing_in_a_warehouse_whose_lock_it_does_not_hold(tick, user, home):
    assert (tick(), list(home.glob("sources/*"))) == (1, [])


def test_once_its_time_is_up_a_touched_file_starts_a_run_unopened(tick, user, source, monkeypatch):
    refresh(source)
    user.prefers("theme", "dark")
    assert tick() == 0
    minutes = count()
    monkeypatch.setattr(time, "monotonic", lambda real=time.monotonic: real() + 60 * next(minutes))
    assert tick() == 1


def test_the_nightly_schedule_is_on_and_takes_its_cron_and_zone_from_variables(code_location):
    def schedule(**variables):
        (found,) = code_location(**variables).schedules
        assert (found.job_name, found.default_status.value) == ("refresh_all", "RUNNING")
        return found.cron_schedule, found.execution_timezone

    assert schedule() == ("0 3 * * *", "UTC")
    assert schedule(cron="30 1 * * *", timezone="Asia/Tokyo") == ("30 1 * * *", "Asia/Tokyo")


def test_the_write_back_assets_warn_26_hours_after_their_last_materialization(defs):
    policies = {spec.key.path[0]: spec.freshness_policy for spec in defs.resolve_all_asset_specs()}
    watched = {name: p.warn_window.to_timedelta() for name, p in policies.items() if p}
    names = ("partner_profile_cache", "amicus_usage_monthly")
    assert watched == dict.fromkeys(names, timedelta(hours=26))
