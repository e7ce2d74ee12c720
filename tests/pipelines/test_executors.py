"""Steps in processes of their own, re-execution, and runs that take turns."""

import os
from datetime import timedelta

import dagster as dg

from amicus import times
from amicus.engine.steps import STEPS
from amicus.fleet.building import build
from amicus.fleet.extraction import extract
from amicus.fleet.write_back import write_back
from amicus.pipelines.mount import build_defs
from amicus.userfile.targets import TARGETS
from tests.helpers import NOW, Run, opened, refresh


def in_many_processes():
    defs = build_defs(os.environ["AMICUS_SOURCE"], automation=False)
    host = dg.Definitions(executor=dg.multiprocess_executor)
    return dg.Definitions.merge(defs, host).resolve_job_def("refresh_all")


def test_a_re_execution_goes_on_from_the_failed_step_at_the_same_time(
    source, user, instance, monkeypatch
):
    monkeypatch.setenv("AMICUS_SOURCE", str(source))
    user.with_all_six_sections().used("2026-12-01", 2)
    obstacle = Run(source).warehouse.path("profiles")
    obstacle.mkdir(parents=True)
    job = dg.reconstructable(in_many_processes)

    def steps(result, kind):
        return {e.step_key for e in result.all_events if e.event_type_value == kind}

    with dg.execute_job(job, instance) as failed:
        assert (steps(failed, "STEP_FAILURE"), user.cached()) == ({"signals"}, None)
        workers = {e.pid for e in failed.all_events if e.event_type_value == "STEP_START"}
        assert len(workers - {os.getpid()}) == 3
    as_of = Run(source).warehouse["user_files"].built_from["as_of"]
    obstacle.rmdir()

    again = dg.ReexecutionOptions.from_failure(failed.run_id, instance)
    with dg.execute_job(job, instance, reexecution_options=again) as result:
        assert result.success
        assert steps(result, "STEP_START").isdisjoint({"extract", "staging"})
    assert (user.cached()[3], len(user.months())) == (as_of, 1)
    reading = [
        e.step_key
        for run in (failed, result)
        for e in instance.all_logs(run.run_id)
        if "Reading" in e.user_message
    ]
    assert reading == ["extract"]


def test_runs_whose_steps_alternate_each_publish_their_own_result(source, user):
    refresh(user.with_all_six_sections().path.parent)
    later = NOW + timedelta(days=20)
    steps = [extract, lambda fleet: build(fleet, *STEPS), lambda fleet: write_back(fleet, TARGETS)]
    seen = []
    for step in steps:
        for name, as_of, app_compat in (("a", later, True), ("b", NOW, False)):
            with opened(source, as_of, run=name, app_compat=app_compat) as fleet:
                step(fleet)
            seen.append(user.cached())
    assert [(row[3], "focused" in row[0]) for row in seen[-2:]] == [
        (times.to_iso(later), False),
        (times.to_iso(NOW), True),
    ]
    assert seen[-1] == seen[0]
