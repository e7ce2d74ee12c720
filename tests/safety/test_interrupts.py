"""Ctrl-C, and the death of the run or of a worker."""

import json
import os
import signal

import pytest

from amicus.fleet.workspace import Workspace
from tests.helpers import User, opened, refresh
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
PHASES = (  # In a run's order, since the next run does not repeat what one has finished.
    "multiprocessing.forkserver.ensure_running",
    "concurrent.futures.ProcessPoolExecutor.submit",
    "amicus.fleet.extraction._entry",
    "concurrent.futures.ProcessPoolExecutor.shutdown",
    "amicus.fleet.warehouse.replace_file",
    "sqlalchemy.engine.default.DefaultDialect.do_close",
    "amicus.pipelines.in_process.build_definitions",
    "amicus.pipelines.history.trim",
    "amicus.engine.duck.run",
    "amicus.assets.checks.results",
    "amicus.fleet.write_back._publish",
    "amicus.cli.summary.of",
)


@pytest.mark.parametrize("how", ["ctrl-c", "sigkill", "a killed worker"])
def test_a_run_stopped_in_write_back_leaves_no_worker_and_no_mess(reader, how):
    first = User(files.copy(reader.path, reader.path.with_name("a.db")))

    with (
        locked(reader.path),
        started_run(reader.path.parent, "--workers", 2, "--no-history") as run,
    ):
        wait_until(first.months)  # One worker has written, and the other waits for the lock.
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

    assert reader.cached() is None and not Workspace.of(reader.path.parent).is_claimed()
    assert refresh(reader.path.parent).report.written == {"user.db"}
    assert files.contents(reader.path) == files.contents(first.path)


def test_stopping_does_not_hang_on_a_result_that_is_half_sent(tmp_path):
    script = """
import pathlib, sys
from amicus.fleet import pool
for attempt in range(3):
    try:
        with pool.processes(2, pathlib.Path(sys.argv[1])) as mapper:
            next(mapper(bytes, [20_000_000] * 50))
            raise KeyboardInterrupt
    except KeyboardInterrupt:
        print(attempt)
"""
    with started(tmp_path, python=("-c", script)) as process:
        assert finished(process) == (0, "0\n1\n2\n", "")


@pytest.mark.parametrize("moment", dying.MOMENTS)
def test_a_worker_that_dies_is_a_clear_error(tmp_path, moment):
    with started(tmp_path, moment, python=("-m", dying.__name__)) as process:
        assert finished(process) == (0, f"{WORKER_DIED}\n", "")


def test_ctrl_c_ends_a_run_on_the_pool_in_every_phase(reader):
    twin = files.copy(reader.path, reader.path.with_name("twin.db"))

    assert_ctrl_c_ends_the_run(PHASES, reader.path.parent, "--workers", 2)

    assert reader.cached() and files.contents(reader.path) == files.contents(twin)


def test_ctrl_c_ends_a_run_that_waits_for_another(reader):
    with opened(reader.path), started_run(reader.path) as run:
        assert run.stderr.readline().startswith("Waiting for another run")
        os.killpg(run.pid, signal.SIGINT)
        assert finished(run) == INTERRUPTED


def test_a_run_killed_while_it_makes_dagsters_tables_needs_no_clean_up(reader, home):
    with started_run(reader.path) as run:
        wait_until(lambda: any(home.glob("dagster/history/runs.db-wal")) or run.poll() is not None)
        run.kill()

    with started_run(reader.path) as run:
        code, out, err = finished(run)

    assert (code, err, json.loads(out)["failed"]) == (0, "", [])
    assert reader.cached()
