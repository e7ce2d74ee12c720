"""Ctrl-C, and the death of the run or of a worker."""

import os
import signal

import pytest

from amicus import limits
from amicus.warehouse.lock import is_claimed
from tests.helpers import User, folder_for, opened, refresh
from tests.safety import dying, files
from tests.safety.processes import (
    assert_ctrl_c_ends_the_run,
    finished,
    group_of,
    locked,
    started,
    started_run,
    wait_until,
)

WORKER_DIED = "a worker process died; every file is whole, so run again"
INTERRUPTED = (130, '{"error": "interrupted"}\n', "\namicus: interrupted\n")
# In a run's order, since the next run does not repeat what one has finished.
ON_THE_POOL = (
    "multiprocessing.forkserver.ensure_running",
    "concurrent.futures.ProcessPoolExecutor.submit",
    "concurrent.futures.Future.result",
    "concurrent.futures.ProcessPoolExecutor.shutdown",
    "os.fsync",
    "amicus.engine.duck.run",
    "amicus.fleet.run.write_back",
    "amicus.cli.summary.of",
)
IN_DAGSTER = (
    "dagster.Definitions.resolve_job_def",
    "sqlalchemy.engine.default.DefaultDialect.do_close",
    "amicus.pipelines.history.trim",
    "polars.LazyFrame.sink_parquet",
    "amicus.assets.checks.results",
    "amicus.cli.summary.of",
)


def started_patiently(source, *args):
    """A run that stays in write-back for as long as a file is locked."""
    options = ("--app-waits", "--no-history", *args)
    return started_run(source, *options, python=("-m", "tests.safety.patient"))


@pytest.mark.parametrize("how", ["ctrl-c", "sigkill", "a killed worker"])
@pytest.mark.slow
def test_a_run_stopped_in_write_back_leaves_no_worker_and_no_mess(reader, how):
    first = User(files.copy(reader.path, reader.path.with_name("a.db")))

    with (
        locked(reader.path),
        started_patiently(reader.path.parent, "--workers", 2) as run,
    ):
        wait_until(first.months)  # One file is written, and a worker waits for the other.
        assert len(group_of(run)) > 2
        if how == "ctrl-c":
            os.killpg(run.pid, signal.SIGINT)
            assert finished(run) == INTERRUPTED
        elif how == "sigkill":
            run.kill()
        else:
            workers = [p for p in group_of(run) if run.pid not in (p.pid, p.ppid())]
            workers[0].kill()
            assert finished(run)[::2] == (1, f"amicus: {WORKER_DIED}\n")
        wait_until(lambda: not group_of(run))

    assert reader.cached() is None and not is_claimed(folder_for(reader.path.parent))
    assert refresh(reader.path.parent).report.written.keys() == {"user.db"}
    assert files.contents(reader.path) == files.contents(first.path)


def test_stopping_does_not_hang_on_a_result_that_is_half_sent(tmp_path):
    script = """
import pathlib, sys
from amicus.fleet.workers import started_on_demand
from amicus.settings import Settings
for attempt in range(3):
    try:
        with started_on_demand(Settings(workers=2), pathlib.Path(sys.argv[1])) as workers:
            next(workers(50)(bytes, [20_000_000] * 50))
            raise KeyboardInterrupt
    except KeyboardInterrupt:
        print(attempt)
"""
    with started(tmp_path, python=("-c", script)) as process:
        assert finished(process) == (0, "0\n1\n2\n", "")


@pytest.mark.parametrize("moment", dying.MOMENTS)
@pytest.mark.slow
def test_a_worker_that_dies_is_a_clear_error(tmp_path, moment):
    with started(tmp_path, moment, python=("-m", dying.__name__)) as process:
        assert finished(process) == (0, f"{WORKER_DIED}\n", "")


@pytest.mark.parametrize(
    ("phases", "options"),
    [(ON_THE_POOL, ("--workers", 2)), (IN_DAGSTER, ("--history",))],
    ids=["on the pool", "in Dagster"],
)
@pytest.mark.slow
def test_ctrl_c_ends_a_run_in_every_phase(reader, phases, options):
    twin = files.copy(reader.path, reader.path.with_name("twin.db"))

    assert_ctrl_c_ends_the_run(phases, reader.path.parent, *options)

    assert reader.cached() and files.contents(reader.path) == files.contents(twin)


def test_ctrl_c_ends_a_run_that_waits_for_another(reader):
    with opened(reader.path), started_run(reader.path) as run:
        assert run.stderr.readline().startswith("amicus: Waiting for another run")
        os.killpg(run.pid, signal.SIGINT)
        assert finished(run) == INTERRUPTED


def test_the_wait_for_a_run_that_is_stopped_names_it_and_ends(reader, cli, caplog, monkeypatch):
    monkeypatch.setattr(limits, "RUN_WAIT_SECONDS", 0.5)
    source, first = reader.path.parent, User(files.copy(reader.path, reader.path.with_name("a.db")))

    with locked(reader.path), started_patiently(source) as holder:
        wait_until(first.months)
        holder.send_signal(signal.SIGSTOP)
        result = cli("run", source, "--no-history")

    assert f"Waiting for another run on this source to finish: process {holder.pid}." in caplog.text
    assert result.code == 1
    assert f"locked by process {holder.pid} for over 0.5 seconds" in result.err
    assert refresh(source).report.written.keys() == {"user.db"}


def test_a_run_killed_while_it_makes_dagsters_tables_needs_no_clean_up(reader, home, cli):
    with started_run(reader.path) as run:
        wait_until(lambda: any(home.glob("dagster/history/runs.db-wal")) or run.poll() is not None)
        run.kill()

    result = cli("run", reader.path, "--json")

    assert (result.code, result.err, result.json["failed"]) == (0, "", [])
    assert reader.cached()
