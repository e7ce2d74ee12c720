import sqlite3
import time
from contextlib import ExitStack, closing
from datetime import timedelta

import dagster as dg
import pytest

import amicus
from amicus.engine.steps import STEPS
from amicus.fleet.building import build
from amicus.fleet.extraction import extract
from amicus.fleet.scan import scan
from amicus.fleet.write_back import write_back
from amicus.pipelines.environment import Deployment, from_environment
from amicus.pipelines.mount import build_defs
from amicus.userfile.publish import StaleError
from amicus.userfile.targets import TARGETS
from tests.helpers import User, ago, opened, refresh
from tests.jobs import launch, regenerate
from tests.pipelines.test_checks import damaged_where_we_do_not_read
from tests.safety.processes import locked


@pytest.fixture
def tick(defs, instance):
    """Evaluates the sensor as the daemon would. Returns how many runs it asked for."""
    sensor, cursor = defs.resolve_sensor_def("source_changed"), None

    def evaluate():
        nonlocal cursor
        with dg.build_sensor_context(instance, cursor=cursor, definitions=defs) as context:
            result = sensor.evaluate_tick(context)
        cursor, evaluate.said = result.cursor, result.skip_message
        assert all(request.run_key is None for request in result.run_requests)
        return len(result.run_requests)

    return evaluate


@pytest.mark.parametrize("runs_finish", [True, False])
def test_no_run_on_idle_ticks_and_one_for_each_change(tick, user, runs_finish):
    refresh(user.path.parent)
    assert [tick() for _ in range(5)] == [0] * 5
    for change in (lambda: user.thread(ago()), lambda: user.sql("DELETE FROM amicus_threads")):
        change()
        assert tick() == 1
        with opened(user.path.parent) as fleet:
            write_back(fleet, TARGETS) if runs_finish else extract(fleet)
        assert [tick(), tick()] == [0, 0]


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
    with amicus.open(user.path) as db:
        db.profile.generate(force=True)
        db.profile.hide("focus")
        db.profile.clear()
        assert tick() == 0
    launch(source, job="rollup_usage")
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
    with opened(user.path.parent) as fleet:
        write_back(fleet, TARGETS)
        user.read("job", 1)
        assert tick() == 0
    assert tick() == 1


@pytest.fixture
def record_run(defs, instance):
    """Puts a run of the sensor's in the history, as one that got no work done."""
    job, tags = defs.resolve_job_def("refresh_all"), {"dagster/sensor_name": "source_changed"}
    return lambda status: instance.create_run_for_job(
        job, status=dg.DagsterRunStatus[status], tags=tags
    )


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
def test_a_killed_run_is_tried_again_but_not_a_cancelled_one(
    tick, record_run, monkeypatch, status, runs
):
    assert tick() == 1
    record_run(status)
    assert tick() == 0
    monkeypatch.setattr("amicus.pipelines.history._SILENCE", timedelta(0))
    assert tick() == runs
    assert runs or tick.said.startswith("Changes are waiting: the run was cancelled")


def test_ten_killed_runs_do_not_hold_up_the_queue(tick, user, instance, record_run, monkeypatch):
    killed = [record_run("STARTED").run_id for _ in range(10)]
    assert instance.get_concurrency_config().run_queue_config.max_concurrent_runs == -1
    # An instance with a limit of its own gets the places back.
    monkeypatch.setattr("amicus.pipelines.history._SILENCE", timedelta(0))
    assert tick() == 1
    assert all(instance.get_run_by_id(run_id).is_failure for run_id in killed)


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

    def mend_and_scan(path):
        user.path.chmod(0o644)
        return scan(path)

    monkeypatch.setattr("amicus.fleet.changes.scan", mend_and_scan)
    assert tick() == 1


def test_a_deferred_file_gets_another_run_each_time(tick, user, source, monkeypatch):
    def always_changed(connection, update):
        raise StaleError

    with monkeypatch.context() as patch:
        patch.setattr("amicus.fleet.batches.publish", always_changed)
        for _ in range(2):
            assert refresh(source).report.deferred == ["user.db"]
            assert [tick(), tick()] == [1, 0]
    assert (refresh(source).report.written, tick()) == ({"user.db"}, 0)


def test_a_lone_asset_does_not_hide_a_change_from_the_sensor(tick, user, source):
    refresh(source)
    user.read("job", 1)
    with opened(source) as fleet:
        extract(fleet)
        build(fleet, *STEPS)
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
            stack.enter_context(locked(each.path, "BEGIN EXCLUSIVE"))
        monkeypatch.setattr(time, "sleep", lambda seconds: (waits.append(seconds), sleep(seconds)))
        assert tick() == 0
        assert 0 < sum(waits) < 1
    assert tick() == 1


def test_once_its_time_is_up_it_starts_a_run_without_opening_more_files(tick, monkeypatch):
    monkeypatch.setattr("amicus.fleet.changes._LOOK_SECONDS", -1)
    monkeypatch.delattr("amicus.fleet.changes.extract")
    assert tick() == 1


def test_the_nightly_schedule_is_on_and_takes_its_cron_and_zone_from_the_environment(monkeypatch):
    def schedule():
        found = build_defs(**from_environment(Deployment).model_dump()).resolve_schedule_def(
            "nightly_refresh"
        )
        assert (found.job_name, found.default_status.value) == ("refresh_all", "RUNNING")
        return found.cron_schedule, found.execution_timezone

    assert schedule() == ("0 3 * * *", "UTC")
    monkeypatch.setenv("AMICUS_CRON", "30 1 * * *")
    monkeypatch.setenv("AMICUS_TIMEZONE", "Asia/Tokyo")
    assert schedule() == ("30 1 * * *", "Asia/Tokyo")


@pytest.mark.parametrize("name", ["CRON", "TIMEZONE", "SENSOR_SECONDS", "WORKERS", "KEEP_RUNS"])
def test_a_wrong_setting_is_named(monkeypatch, name):
    monkeypatch.setenv(f"AMICUS_{name}", "nightly")
    with pytest.raises(amicus.InvalidInputError, match=f"AMICUS_{name} must be .* not 'nightly'"):
        from_environment(Deployment)


def test_the_write_back_assets_have_freshness_policies(defs):
    specs = defs.resolve_all_asset_specs()
    watched = {spec.key.to_user_string() for spec in specs if spec.freshness_policy}
    assert watched == {"partner_profile_cache", "amicus_usage_monthly"}
