"""Re-executing a failed run, and the sensor beside a run that is cancelled, slow or elsewhere."""

import os
import pickle

import dagster as dg
import polars as pl
import pytest

from amicus.pipelines.mount import build_defs
from tests.helpers import User, refresh
from tests.jobs import QUIET, launch, materialize

TAGS = {"dagster/sensor_name": "source_changed"}


def refresh_all():
    defs = build_defs(os.environ["SOURCE"], automation=False)
    in_process = dg.Definitions(executor=dg.in_process_executor)
    return dg.Definitions.merge(defs, in_process).resolve_job_def("refresh_all")


@pytest.mark.slow
def test_re_executing_from_failure_reads_files_that_were_mended(user, source, monkeypatch):
    monkeypatch.setenv("SOURCE", str(source))
    job, sound = dg.reconstructable(refresh_all), user.read("job", 1).path.read_bytes()
    user.path.write_bytes(sound[:4096])
    with dg.instance_for_test() as instance:
        with dg.execute_job(job, instance, run_config=QUIET) as failed:
            assert failed.get_failed_step_keys() == {"write_back"}
        user.path.write_bytes(sound)

        again = dg.ReexecutionOptions.from_failure(failed.run_id, instance)
        with dg.execute_job(job, instance, reexecution_options=again) as result:
            assert result.success
    assert "Studied 1 chapter" in user.cached()[0]


@pytest.mark.parametrize("status", ["CANCELED", "STARTED"])
def test_what_the_sensors_run_has_done_so_far_starts_no_second_one(
    tick, record_run, source, user, status
):
    gone, damaged = User(source / "gone.db"), User(source / "damaged.db")
    refresh(source)
    gone.path.unlink()
    damaged.path.write_text("not SQLite " * 100)
    user.read("job", 1)
    assert tick() == 1

    record_run(status)
    materialize(source, "user_files")  # Its first step, after which the lock is free.

    assert [tick(), tick()] == [0, 0]
    user.read("job", 2)
    assert tick() == (status == "CANCELED")


def test_a_sensor_with_another_home_than_its_runs_stops_and_says_so(
    tick, defs, instance, monkeypatch, tmp_path
):
    assert tick() == 1
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("AMICUS_HOME", str(tmp_path / "other home"))
        defs.resolve_job_def("refresh_all").execute_in_process(QUIET, instance, tags=TAGS)

    assert [tick(), tick()] == [0, 0]
    assert "must see the same AMICUS_HOME" in tick.said


def test_a_hosts_asset_may_return_the_lazy_frame_that_it_was_given(defs, source, user, tmp_path):
    @dg.asset
    def passed_on(monthly_usage: pl.LazyFrame) -> pl.LazyFrame:
        return monthly_usage

    refresh(user.used("2026-12-01", 7).path.parent)
    resources = defs.resources | {"io_manager": dg.FilesystemIOManager(base_dir=str(tmp_path))}
    dg.materialize([*defs.assets, passed_on], QUIET, resources=resources, selection=[passed_on])

    refresh(user.used("2026-12-01", 8).path.parent)
    kept = pickle.loads((tmp_path / "passed_on").read_bytes())
    assert kept.collect()["query_count"].to_list() == [7]


@pytest.mark.slow
def test_an_unmounted_source_is_explained_in_the_words_of_whoever_started_the_run(
    source, user, cli
):
    refresh(source)
    user.path.unlink()

    (event,) = launch(source).get_step_failure_events()

    said = event.step_failure_data.user_failure_data.description
    assert "accept_removals: true in the launchpad" in said and "--accept" not in said
    assert "--accept-removals" in cli("run", source, "--history").err
