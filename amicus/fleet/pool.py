"""Where batches run: in this process, on a process pool, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from multiprocessing.connection import Connection, wait
from typing import TYPE_CHECKING, TypeVar

from amicus.errors import AmicusError

if TYPE_CHECKING:
    from amicus.engine.steps import Mapper

_Batch = TypeVar("_Batch")
_Result = TypeVar("_Result")

_BATCHES_IN_FLIGHT = 64  # Bounds memory, however large the fleet.
_DASK_WAIT_SECONDS = 20

_between_batches = threading.Lock()  # In a worker of ours, held except while it does a batch.


def default_workers() -> int:
    """More than the cores, since each worker mostly waits for its commits to reach the disk."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(4 * (cores or 1), max(16, cores or 1), 60)


@contextmanager
def processes(workers: int) -> Iterator["Mapper"]:
    # Forking a process that runs DuckDB's or Dagster's threads is not safe.
    if "forkserver" in multiprocessing.get_all_start_methods():
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["amicus.fleet.batches", __name__])
    else:
        context = multiprocessing.get_context("spawn")  # type: ignore[assignment]
    lifeline, our_end = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(workers, context, _start_worker, (lifeline,))
    in_flight = max(_BATCHES_IN_FLIGHT, 2 * workers)
    with lifeline, our_end:
        try:
            if context.get_start_method() == "forkserver":
                _start_fork_server()
            yield partial(_map, executor, _call_stoppably, BrokenExecutor, in_flight)
        except BaseException:
            our_end.close()  # Stops the workers now. Each file is in a transaction, or whole.
            raise
        finally:
            executor.shutdown(cancel_futures=True)


@contextmanager
def dask(address: str) -> Iterator["Mapper"]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise AmicusError("a scheduler needs the dask extra: amicus-pipeline[dask]") from None
    try:
        client = Client(address, timeout=_DASK_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AmicusError(f"no Dask scheduler at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_DASK_WAIT_SECONDS)
        except TimeoutError as error:
            raise AmicusError(f"the Dask scheduler at {address} has no workers") from error
        in_flight = max(_BATCHES_IN_FLIGHT, 2 * sum(client.nthreads().values()))
        yield partial(_map, client.get_executor(pure=False), _call, KilledWorker, in_flight)


def _map(
    executor: Executor,
    call: Callable[[Callable[[], _Result]], _Result],
    worker_died: type[Exception],
    in_flight: int,
    function: Callable[[_Batch], _Result],
    batches: Iterable[_Batch],
) -> Iterator[_Result]:
    """Results in order. The first batches start at once, before anyone asks for a result."""
    # In a partial, so that Dask does not search a batch for task keys.
    submitted = (executor.submit(call, partial(function, batch)) for batch in batches)
    running: deque[Future[_Result]] = deque()

    def results() -> Iterator[_Result]:
        with _named(worker_died):
            while running:
                result = running.popleft().result()
                running.extend(islice(submitted, 1))
                yield result

    with _named(worker_died):
        running.extend(islice(submitted, in_flight))
    return results()


def _call(task: Callable[[], _Result]) -> _Result:
    return task()


def _call_stoppably(task: Callable[[], _Result]) -> _Result:
    _between_batches.release()
    try:
        return task()
    finally:
        _between_batches.acquire()


def _start_fork_server() -> None:
    """With Ctrl-C held back, which it inherits: it would print a traceback while it imports."""
    from multiprocessing import forkserver

    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        forkserver.ensure_running()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _named(worker_died: type[Exception]) -> Iterator[None]:
    try:
        yield
    except worker_died as error:
        raise AmicusError("a worker process died; every file is whole, so run again") from error


def _start_worker(lifeline: Connection) -> None:
    """A worker ends when the run closes its end of the pipe, or dies."""

    def watch() -> None:
        wait([lifeline])
        # Not in the middle of sending a result: the run would wait for the rest of it for ever.
        run = multiprocessing.parent_process()
        while run and run.is_alive() and not _between_batches.acquire(timeout=0.05):
            pass
        os._exit(1)

    _between_batches.acquire()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the run's to handle.
    threading.Thread(target=watch, daemon=True).start()
