"""Steps in processes of their own, re-execution, and runs that take turns."""

import os
from datetime import timedelta

import dagster as dg
import pytest

from amicus import times
from amicus.fleet import run
from amicus.pipelines import instance as instance_folder
from amicus.pipelines.mount import build_defs
from tests.helpers import NOW, opened
from tests.jobs import QUIET, materialized

FRAGILE = """
from pathlib import Path
from amicus.extend import Extension
extension = Extension(queries=Path(__file__).with_name("sql"))
"""


@pytest.fixture
def instance(source, monkeypatch):
    """Re-execution needs an instance on disk, and jobs that a function can make again."""
    monkeypatch.setenv("AMICUS_SOURCE", str(source))
    with dg.DagsterInstance.from_config(str(instance_folder.prepare())) as opened:
        yield opened


def job_on(executor, name):
    defs = build_defs(os.environ["AMICUS_SOURCE"], automation=False)
    return dg.Definitions.merge(defs, dg.Definitions(executor=executor)).resolve_job_def(name)


def in_one_process():
    return job_on(dg.in_process_executor, "refresh_all")


def in_many_processes():
    return job_on(dg.multiprocess_executor, "refresh_all")


def regeneration():
    return job_on(dg.in_process_executor, "regenerate_profile")


@pytest.mark.parametrize(
    ("make", "processes"),
    [(in_one_process, 0), pytest.param(in_many_processes, 2, marks=pytest.mark.live)],
)
@pytest.mark.slow
def test_a_re_execution_goes_on_from_the_failed_step_at_the_same_time(
    user, instance, monkeypatch, tmp_path, make, processes
):
    (tmp_path / f"fragile_{processes}.py").write_text(FRAGILE)  # A module is imported only once.
    (tmp_path / "rules.toml").write_text(f'extensions = ["fragile_{processes}:extension"]')
    (tmp_path / "sql").mkdir()
    (query := tmp_path / "sql" / "ours.sql").write_text("select no_such_column from user_files")
    monkeypatch.setenv("AMICUS_RULES", str(tmp_path / "rules.toml"))
    user.with_all_six_sections().used("2026-12-01", 2)
    job = dg.reconstructable(make)

    def steps(result, kind):
        return {e.step_key for e in result.all_events if e.event_type_value == kind}

    with dg.execute_job(job, instance, run_config=QUIET) as failed:
        assert (steps(failed, "STEP_FAILURE"), user.cached()) == ({"build"}, None)
        workers = {e.pid for e in failed.all_events if e.event_type_value == "STEP_START"}
        assert len(workers - {os.getpid()}) == processes
        as_of = materialized(failed)["user_files"]["as_of"]
    query.write_text("select user_key from user_files")

    again = dg.ReexecutionOptions.from_failure(failed.run_id, instance)
    with dg.execute_job(job, instance, reexecution_options=again) as result:
        assert steps(result, "STEP_SUCCESS") == {"build", "write_back", "totals"}
    assert (user.cached()[3], len(user.months())) == (as_of, 1)
    assert user.cached()[0].startswith("Studied 13 chapters")
    entries = (e for each in (failed, result) for e in instance.all_logs(each.run_id))
    assert [e.step_key for e in entries if "Reading" in e.user_message] == ["extract"]


def test_re_executing_a_regeneration_reads_the_file_again(user, instance):
    job, sound = dg.reconstructable(regeneration), user.read("job", 1).path.read_bytes()

    def again(parent):
        options = dg.ReexecutionOptions(parent.run_id)
        return dg.execute_job(job, instance, reexecution_options=options)

    user.path.write_bytes(sound[:5000])
    damaged = dg.execute_job(job, instance, run_config={"user": "user.db"})
    user.path.write_bytes(sound)
    mended = again(damaged)
    assert (damaged.success, mended.success) == (False, True)
    assert "Studied 1 chapter" in user.cached()[0]
    user.read("job", 2, 3)
    assert again(mended).success
    assert "Studied 3 chapters" in user.cached()[0]


def test_runs_whose_steps_alternate_each_publish_their_own_result(source, user):
    user.with_all_six_sections()
    runs = {"a": (NOW + timedelta(hours=22), True), "b": (NOW, False)}
    for as_of, app_compat in runs.values():
        with opened(source, as_of, app_compat=app_compat) as step:
            run.refresh(*step, ["user_files"])
    seen = []
    for as_of, app_compat in runs.values():
        with opened(source, as_of, app_compat=app_compat) as step:
            run.refresh(*step, read_files=False)
        seen.append(user.cached())
    assert [(row[3], "Currently reading" in row[0]) for row in seen] == [
        (times.to_iso(runs["a"][0]), False),
        (times.to_iso(NOW), True),
    ]
    assert seen[0][1] != seen[1][1] == user.profile(force=True).raw_signals_hash
