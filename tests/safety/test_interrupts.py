"""Ctrl-C, and the death of the run or of a worker."""

import json
import os
import signal

import pytest

from amicus.errors import AmicusError
from amicus.fleet import pool
from tests.helpers import User, refresh
from tests.safety import files
from tests.safety.processes import finished, group_of, locked, started, started_run, wait_until


@pytest.mark.parametrize("how", ["ctrl-c", "sigkill"])
def test_a_run_stopped_in_write_back_leaves_no_worker_and_no_mess(reader, how):
    first = User(files.copy(reader.path, reader.path.with_name("a.db")))

    with locked(reader.path), started_run(reader.path.parent, "--workers", 2) as run:
        wait_until(first.months)  # One worker has written, and the other waits for the lock.
        assert len(group_of(run)) > 2
        if how == "ctrl-c":
            os.killpg(run.pid, signal.SIGINT)
            assert finished(run) == (130, "", "\namicus: interrupted\n")
        else:
            run.kill()
        wait_until(lambda: not group_of(run))

    assert reader.cached() is None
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


def test_a_worker_that_dies_is_a_clear_error(tmp_path):
    with (
        pytest.raises(AmicusError, match="a worker process died"),
        pool.processes(2, tmp_path) as mapper,
    ):
        list(mapper(signal.raise_signal, [signal.SIGKILL]))


def test_a_run_killed_while_it_makes_dagsters_tables_needs_no_clean_up(reader, home):
    with started_run(reader.path) as run:
        wait_until(lambda: any(home.glob("dagster/history/runs.db-wal")) or run.poll() is not None)
        run.kill()

    with started_run(reader.path) as run:
        code, out, err = finished(run)

    assert (code, err, json.loads(out)["failed"]) == (0, "", [])
    assert reader.cached()
