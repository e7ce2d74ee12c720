import dagster as dg
import pytest

from amicus.pipelines.mount import build_defs

SUCCESS, FAILURE = dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE


def test_a_command_s_old_runs_are_deleted(cli, user, instance, monkeypatch):
    monkeypatch.setenv("AMICUS_KEEP_RUNS", "1")
    tags = {"amicus/started_by": "command"}
    made = [
        instance.add_run(dg.DagsterRun("refresh_all", status=SUCCESS, tags=tags)) for _ in "abc"
    ]

    assert cli("run", user.path).code == 0

    assert instance.get_run_ids()[1:] == [made[-1].run_id]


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
