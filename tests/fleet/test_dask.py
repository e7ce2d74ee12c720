"""Against real `dask scheduler` and `dask worker` processes, on loopback."""

import signal
import sys
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import pytest
from distributed import Client

from amicus.errors import AmicusError
from amicus.warehouse.lock import is_claimed
from tests.fleet.conftest import results, warehouse_rows
from tests.helpers import NOW, User, folder_for, refresh
from tests.processes import free_port, running
from tests.safety import files
from tests.safety.processes import assert_ctrl_c_ends_the_run, locked

pytestmark = pytest.mark.live

DASK = (sys.executable, "-m", "dask")
LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")


class Cluster(NamedTuple):
    address: str
    scheduler: object
    workers: list


@contextmanager
def started_cluster(folder, size):
    port = str(free_port())
    address = f"tcp://127.0.0.1:{port}"
    scheduler = (*DASK, "scheduler", "--port", port, *LOOPBACK)
    worker = (*DASK, "worker", address, "--nthreads", "1", "--no-nanny", *LOOPBACK)
    with ExitStack() as stack:
        first, *rest = processes = [
            stack.enter_context(running(command, folder / f"{n}.log", cwd=folder))
            for n, command in enumerate([scheduler, *[worker] * size])
        ]
        for process in processes:
            stack.callback(process.kill)  # Quicker than their own shutdown.
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(size, timeout=120)
        yield Cluster(address, first, rest)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """For tests that leave it whole."""
    with started_cluster(tmp_path_factory.mktemp("dask"), 1) as shared:
        yield shared


@contextmanager
def stopped(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def mid_write(accident):
    return lambda what, done, total: (what, done) == ("Writing", 1) and accident()


@pytest.fixture
def failure(user, monkeypatch):
    """The error of a run that has an accident while it writes. It must leave all in order."""
    source, first = user.path.parent, User(user.path.with_name("a.db"))
    for n in range(5):
        User(source / f"{n}.db")
    # More tasks than are sent at once, so that some begin after the accident.
    monkeypatch.setattr("amicus.fleet.write_back.FILES_PER_BATCH", 1)

    def run(address, accident):
        def with_a_short_wait():
            monkeypatch.setattr("amicus.fleet.workers._DASK_WAIT_SECONDS", 1)
            accident()

        with pytest.raises(AmicusError) as error:
            refresh(source, scheduler=address, progress=mid_write(with_a_short_wait))
        assert not is_claimed(folder_for(source))
        assert refresh(source).report.failed == {}
        assert user.cached() == first.cached() and files.integrity(user.path) == "ok"
        return str(error.value)

    return run


def test_a_run_survives_a_killed_worker_as_a_local_one_and_fails_with_the_last(
    fleet, cli, failure, tmp_path
):
    local, remote = fleet("local"), fleet("remote")

    with started_cluster(tmp_path, 2) as (address, _, workers):
        run = refresh(remote, scheduler=address, progress=mid_write(workers[0].kill))

        assert workers[0].wait(30) == -9
        assert (len(run.report.written), run.report.failed) == (40, {})
        assert warehouse_rows(run) == warehouse_rows(refresh(local))
        assert results(remote) == results(local)

        forced = cli("run", remote, "--force", "--as-of", NOW, "--scheduler", address, "--json")
        assert (forced.code, forced.json["written"]) == (0, 40)
        assert results(remote) == results(local)

        error = failure(address, workers[1].kill)
        assert error == f"the Dask scheduler at {address} has no workers"


def test_a_killed_scheduler_is_a_clear_error(failure, tmp_path):
    with started_cluster(tmp_path, 1) as (address, scheduler, _):
        error = failure(address, scheduler.kill)

    assert error.startswith(f"lost the Dask scheduler at {address};")


def test_a_scheduler_that_stops_answering_is_a_clear_error(failure, cluster):
    with ExitStack() as stack:
        error = failure(cluster.address, lambda: stack.enter_context(stopped(cluster.scheduler)))

    assert error.startswith(f"lost the Dask scheduler at {cluster.address};")


def test_ctrl_c_ends_a_run_on_dask_in_every_phase(user, cluster):
    phases = (
        "distributed.Client.nthreads",
        "distributed.Client.submit",
        "concurrent.futures.wait",
        "distributed.Client.close",
        "amicus.fleet.run.write_back+",
    )
    with locked(user.path):
        assert_ctrl_c_ends_the_run(
            phases, user.path, "--scheduler", cluster.address, "--no-history", "--app-waits"
        )


def test_ctrl_c_ends_a_run_that_waits_for_a_stopped_scheduler(user, cluster):
    with stopped(cluster.scheduler):
        assert_ctrl_c_ends_the_run(
            ["distributed.Client.start+"], user.path, "--scheduler", cluster.address, "--no-history"
        )


def test_an_address_with_no_scheduler_is_named(user, cli, monkeypatch):
    monkeypatch.setattr("amicus.fleet.workers._DASK_WAIT_SECONDS", 0.5)
    address = f"tcp://127.0.0.1:{free_port()}"
    outcome = cli("run", user.path, "--scheduler", address)
    assert (outcome.code, user.cached()) == (1, None)
    assert outcome.err.startswith(f"amicus: no Dask scheduler at {address}")
