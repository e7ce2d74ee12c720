"""What `amicus run` leaves in Dagster's history, and what is deleted from it."""

import errno
import shutil

import dagster as dg
import pytest

from amicus.pipelines import instance as instance_folder
from amicus.pipelines.mount import build_defs
from tests.helpers import refresh
from tests.safety.test_full_disk import disk, fill  # noqa: F401 - a fixture

SUCCESS, FAILURE = dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE


def history(folder):
    return dg.DagsterInstance.from_config(str(folder))


def test_a_command_is_recorded_in_dagster_home_and_deletes_its_old_runs(
    cli, user, home, monkeypatch
):
    monkeypatch.setenv("DAGSTER_HOME", str(folder := home.parent / "their own"))
    monkeypatch.setenv("AMICUS_KEEP_RUNS", "1")
    assert cli("run", user.path, "--no-history").code == 0
    assert not folder.exists()
    with history(instance_folder.prepare()) as instance:
        old = {"status": SUCCESS, "tags": {"amicus/started_by": "command"}}
        *_, kept = (instance.add_run(dg.DagsterRun("refresh_all", **old)) for _ in range(3))

        assert cli("run", user.path).code == 0

        recorded, *others = instance.get_runs()
        assert (recorded.job_name, recorded.is_success, others) == ("refresh_all", True, [kept])
        assert instance.get_latest_materialization_event(dg.AssetKey("partner_profile_cache"))
        assert not instance.telemetry_enabled
        # Killed runs would use up a limit, until they are marked as failed.
        assert instance.get_concurrency_config().run_queue_config.max_concurrent_runs == -1
        assert instance.run_monitoring_enabled
    assert not (home / "dagster").exists()


def test_a_home_whose_name_looks_like_a_url_holds_all_that_a_run_writes(
    cli, user, monkeypatch, home
):
    monkeypatch.setenv("AMICUS_HOME", str(odd := home / "what?a%20b"))
    assert cli("run", user.path, "--json").json["written"] == 1
    assert list(home.iterdir()) == [odd]
    with history(shutil.move(odd / "dagster", home)) as instance:
        assert [run.is_success for run in instance.get_runs()] == [True]


def test_an_extraction_that_fails_is_a_failed_run(cli, user, source, home, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    folder = refresh(source).workspace.folder
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        no_space = cli("run", source)
    user.path.unlink()
    unmounted = cli("run", source)

    assert no_space.err == f"amicus: {folder}: cannot be written: no space left on device\n"
    assert (no_space.code, unmounted.code, unmounted.err.count("\n")) == (1, 1, 1)
    assert "--accept-removals" in unmounted.err
    with history(home / "dagster") as instance:
        runs, failure = instance.get_runs(), dg.DagsterEventType.STEP_FAILURE
        assert [run.is_failure for run in runs] == [True, True]
        assert {e.step_key for r in runs for e in instance.all_logs(r.run_id, failure)} == {
            "extract"
        }


def test_a_home_with_800_kb_free_is_one_line_and_a_failed_run(cli, user, disk, monkeypatch):  # noqa: F811
    monkeypatch.setenv("AMICUS_HOME", str(home := disk / "home"))
    filler = fill(disk, leaving=800 * 1024)
    outcome = cli("run", user.path)
    filler.unlink()

    assert (outcome.code, outcome.err.count("\n")) == (1, 1)
    assert str(home) in outcome.err and ("full" in outcome.err or "no space" in outcome.err)
    with history(home / "dagster") as instance:
        assert [run.is_failure for run in instance.get_runs()] == [True]


@pytest.mark.parametrize("kind", ["sensor", "schedule"])
def test_automation_deletes_only_its_own_old_successes(kind, user, instance):
    defs = build_defs(user.path.parent, keep_runs=2)
    if kind == "sensor":
        starter = defs.resolve_sensor_def("source_changed")
        context = dg.build_sensor_context(instance, definitions=defs)
    else:
        starter = defs.resolve_schedule_def("nightly_refresh")
        context = dg.build_schedule_context(instance, repository_def=defs.get_repository_def())
    with context:
        (request,) = starter.evaluate_tick(context).run_requests

        def past(job="refresh_all", status=SUCCESS, tags=request.tags):
            return instance.add_run(dg.DagsterRun(job, status=status, tags=tags)).run_id

        others = {past(status=FAILURE), past(tags={}), past(job="someone_elses")}
        _, _, *latest = (past() for _ in range(4))
        user.read("job", 1)
        starter.evaluate_tick(context)
    assert set(instance.get_run_ids()) == {*others, *latest}
