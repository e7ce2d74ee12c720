import dagster as dg
import pytest

from amicus.pipelines.factory import build_deployment
from amicus.pipelines.settings import Settings

SUCCESS, FAILURE = dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE


def test_a_command_s_old_runs_are_deleted_with_their_files(cli, user, home, instance, monkeypatch):
    monkeypatch.setenv("AMICUS_KEEP_RUNS", "1")
    made = []
    for _ in range(4):
        assert cli("run", user.path).code == 0
        made.insert(0, instance.get_run_ids()[0])

    assert instance.get_run_ids() == made[:2]
    names = " ".join(path.name for path in home.rglob("*"))
    assert [run_id in names for run_id in made] == [True, True, False, False]
    check = dg.AssetCheckKey(dg.AssetKey("profiles"), "prose_is_within_budget")
    results = instance.event_log_storage.get_asset_check_execution_history(check, limit=9)
    assert [result.run_id for result in results] == made[:2]


@pytest.mark.parametrize("kind", ["sensor", "schedule"])
def test_automation_deletes_only_its_own_old_successes(kind, user, instance):
    defs = build_deployment(Settings(source=str(user.path.parent), keep_runs=2))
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
