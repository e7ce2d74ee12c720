"""What `amicus run` leaves in Dagster's history, and what is deleted from it."""

import shutil

import dagster as dg
import pytest

from amicus.pipelines import instance as instance_folder
from amicus.pipelines.mount import build_defs
from tests.helpers import refresh
from tests.profile.test_catalog import scripture  # noqa: F401 - a fixture
from tests.safety.test_full_disk import disk, fill  # noqa: F401 - a fixture

SUCCESS, FAILURE = dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE


def history(folder):
    return dg.DagsterInstance.from_config(str(folder))


@pytest.mark.slow
def test_a_command_is_recorded_in_a_home_that_looks_like_a_url(cli, user, home, monkeypatch):
    monkeypatch.setenv("AMICUS_HOME", str(odd := home / "what?a%20b"))
    assert cli("run", user.path, "--no-history").code == 0
    assert not (odd / "dagster").exists()

    assert cli("run", user.read("job", 1).path, "--history", "--json").json["written"] == 1

    assert list(home.iterdir()) == [odd]
    with history(shutil.move(odd / "dagster", home)) as instance:
        (recorded,) = instance.get_runs()
        assert (recorded.job_name, recorded.is_success) == ("refresh_all", True)
        assert instance.get_latest_materialization_event(dg.AssetKey("partner_profile_cache"))
        assert not instance.telemetry_enabled
        # Killed runs would use up a limit, until they are marked as failed.
        assert instance.get_concurrency_config().run_queue_config.max_concurrent_runs == -1
        assert instance.run_monitoring_enabled


@pytest.fixture
def recorded(home, monkeypatch):
    """An instance on disk, in a DAGSTER_HOME of its own."""
    monkeypatch.setenv("DAGSTER_HOME", str(home.parent / "their own"))
    with history(instance_folder.prepare()) as instance:
        yield instance
    assert not (home / "dagster").exists()


@pytest.mark.slow
def test_a_command_records_the_code_versions_that_the_ui_expects(
    cli,
    user,
    source,
    recorded,
    scripture,  # noqa: F811
):
    assert cli("run", source, "--scripture-db", scripture).code == 0
    defs = build_defs(source, scripture_db=scripture)

    for table in ("user_files", "profiles"):
        spec = defs.resolve_assets_def(table).get_asset_spec(dg.AssetKey(table))
        assert spec.code_version
        assert recorded.get_latest_materialization_code_versions([spec.key]) == {
            spec.key: spec.code_version
        }


@pytest.mark.slow
def test_a_failed_extraction_is_a_failed_run_and_old_successes_go(
    cli, user, source, recorded, monkeypatch
):
    monkeypatch.setenv("AMICUS_KEEP_RUNS", "1")
    old = {"status": SUCCESS, "tags": {"amicus/started_by": "command"}}
    *_, kept = (recorded.add_run(dg.DagsterRun("refresh_all", **old)) for _ in range(3))
    refresh(source)
    user.path.unlink()

    outcome = cli("run", source)

    assert (outcome.code, outcome.err.count("\n")) == (1, 1)
    assert "--accept-removals" in outcome.err
    run, *others = recorded.get_runs()
    (failure,) = recorded.all_logs(run.run_id, dg.DagsterEventType.STEP_FAILURE)
    assert (run.is_failure, failure.step_key, others) == (True, "extract", [kept])


def test_a_home_with_800_kb_free_is_one_line_and_a_failed_run(cli, user, disk, monkeypatch):  # noqa: F811
    monkeypatch.setenv("AMICUS_HOME", str(home := disk / "home"))
    filler = fill(disk, leaving=800 * 1024)
    outcome = cli("run", user.path, "--history")
    filler.unlink()

    assert (outcome.code, outcome.err.count("\n")) == (1, 1), outcome.err
    assert str(home) in outcome.err and ("full" in outcome.err or "no space" in outcome.err)
    with history(home / "dagster") as instance:
        assert [run.is_failure for run in instance.get_runs()] == [True]


@pytest.mark.parametrize("kind", ["sensor", "schedule"])
def test_automation_deletes_only_its_own_old_successes(kind, user, instance, request):
    defs = build_defs(user.path.parent, keep_runs=2)
    if kind == "sensor":
        starter = defs.resolve_sensor_def("source_changed")
        context = dg.build_sensor_context(instance, definitions=defs)
    else:
        starter = defs.resolve_schedule_def("nightly_refresh")
        instance = request.getfixturevalue("recorded")  # A schedule takes no instance in memory.
        context = dg.build_schedule_context(instance, repository_def=defs.get_repository_def())
    with context:
        (asked,) = starter.evaluate_tick(context).run_requests

        def past(job="refresh_all", status=SUCCESS, tags=asked.tags):
            return instance.add_run(dg.DagsterRun(job, status=status, tags=tags)).run_id

        others = {past(status=FAILURE), past(tags={}), past(job="someone_elses")}
        _, _, *latest = (past() for _ in range(4))
        user.read("job", 1)
        starter.evaluate_tick(context)
    assert set(instance.get_run_ids()) == {*others, *latest}
