"""Against a real `dask scheduler` and two `dask worker` processes, on loopback."""

import sys
from contextlib import ExitStack

import pytest
from distributed import Client

from amicus.fleet.opening import Listener
from tests.fleet.conftest import results, warehouse_rows
from tests.helpers import NOW, refresh
from tests.processes import free_port, running

DASK = (sys.executable, "-m", "dask")
LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")


@pytest.fixture
def cluster(tmp_path):
    port = str(free_port())
    address = f"tcp://127.0.0.1:{port}"
    scheduler = (*DASK, "scheduler", "--port", port, *LOOPBACK)
    worker = (*DASK, "worker", address, "--nthreads", "1", "--no-nanny", *LOOPBACK)
    with ExitStack() as stack:
        stack.enter_context(running(scheduler, tmp_path / "scheduler.log", cwd=tmp_path))
        workers = [
            stack.enter_context(running(worker, tmp_path / f"{n}.log", cwd=tmp_path)) for n in "ab"
        ]
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def test_a_run_survives_a_killed_worker_and_ends_as_a_local_one(fleet, cluster, cli):
    address, workers = cluster
    local, remote = fleet("local"), fleet("remote")

    def kill_one_mid_write(what, done, total):
        if (what, done) == ("Writing", 1):
            workers[0].kill()

    run = refresh(remote, scheduler=address, listener=Listener(progress=kill_one_mid_write))

    assert workers[0].wait(30) == -9
    assert (len(run.report.written), run.report.failed) == (40, {})
    assert warehouse_rows(run) == warehouse_rows(refresh(local))
    assert results(remote) == results(local)

    forced = cli("run", remote, "--force", "--as-of", NOW, "--scheduler", address, "--json")
    assert (forced.code, forced.json["written"]) == (0, 40)
    assert results(remote) == results(local)


def test_an_address_with_no_scheduler_is_named(user, cli, monkeypatch):
    monkeypatch.setattr("amicus.fleet.pool._DASK_WAIT_SECONDS", 0.5)
    address = f"tcp://127.0.0.1:{free_port()}"
    outcome = cli("run", user.path, "--scheduler", address)
    assert (outcome.code, user.cached()) == (1, None)
    assert outcome.err.startswith(f"amicus: no Dask scheduler at {address}")
