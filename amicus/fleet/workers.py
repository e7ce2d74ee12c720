"""Where batches run: in this process, on a process pool, or on a Dask cluster."""

import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from itertools import islice
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from amicus.engine.pipeline import Mapper
from amicus.errors import AmicusError, writing_to
from amicus.settings import Settings

_BATCHES_WORTH_A_POOL = 4
_IN_FLIGHT = 3  # Batches for each worker. It bounds memory, however large the fleet.
_DASK_WAIT_SECONDS = 20
_WORKER_DIED = "a worker process died; every file is whole, so run again"


# Gives the `map` that suits a number of batches.
Workers = Callable[[int], Mapper]


@contextmanager
def started_on_demand(settings: Settings, spool: Path) -> Iterator[Workers]:
    """The first step that needs the pool or the cluster starts it, and the others share it."""
    count = settings.workers or _default_count()
    fewest = 1 if settings.scheduler or settings.workers else _BATCHES_WORTH_A_POOL
    with ExitStack() as running:

        @cache
        def remote() -> Mapper:
            address = settings.scheduler
            return running.enter_context(_dask(address) if address else _processes(count, spool))

        is_possible = bool(settings.scheduler) or count > 1
        yield lambda batches: remote() if is_possible and batches >= fewest else map


def _default_count() -> int:
    """Return more than the cores, since each worker often waits for a commit to reach the disk."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(4 * (cores or 1), max(16, cores or 1), 60)


@contextmanager
def _processes(workers: int, spool: Path) -> Iterator[Mapper]:
    """Tasks and results travel as files in `spool`, and only their names through the pool's pipes.

    A name is sent whole or not at all. The pool would wait for ever for the rest of a longer
    message, if its worker were killed while sending it.
    """
    # Forking a process that runs DuckDB's or Dagster's threads is not safe.
    has_fork_server = "forkserver" in multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("forkserver" if has_fork_server else "spawn")
    lifeline, our_end = context.Pipe(duplex=False)
    executor = futures.ProcessPoolExecutor(workers, context, _start_worker, (lifeline,))

    def submit(task: Path) -> futures.Future[Path]:
        try:
            return executor.submit(_run_spooled, task)
        except OSError:  # A worker's death closes the queue that the next to start is to be given.
            executor.submit(int)  # If that was the cause, this raises `BrokenExecutor`.
            raise

    def mapper(function: Callable[[Any], Any], batches: Iterable[Any]) -> Iterator[Any]:
        tasks = (_spooled(partial(function, batch), spool) for batch in batches)
        return map(_unspooled, _in_order(map(submit, tasks), workers))

    try:
        with lifeline, our_end:  # Closing it stops the workers. Each file is whole, even then.
            if has_fork_server:
                _start_fork_server()
            yield mapper
    except futures.BrokenExecutor as error:
        raise AmicusError(_WORKER_DIED) from error
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def _dask(address: str) -> Iterator[Mapper]:
    """Dask itself would wait for ever for a worker, or for a scheduler that has stopped."""
    try:
        import distributed
    except ImportError:
        raise AmicusError("a scheduler needs the dask extra: amicus-pipeline[dask]") from None
    try:
        client = distributed.Client(address, timeout=_DASK_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AmicusError(f"no Dask scheduler at {address}: {error}") from error
    executor = client.get_executor(pure=False)
    lost = f"lost the Dask scheduler at {address}; every file is whole, so run again"

    def threads() -> int:
        deadline = time.monotonic() + _DASK_WAIT_SECONDS
        try:
            while not (found := client.nthreads(callback_timeout=_DASK_WAIT_SECONDS)):
                if time.monotonic() > deadline:
                    raise AmicusError(f"the Dask scheduler at {address} has no workers")
                time.sleep(0.2)
        except OSError as error:
            raise AmicusError(lost) from error
        return int(sum(found.values()))

    def mapper(function: Callable[[Any], Any], batches: Iterable[Any]) -> Iterator[Any]:
        # As bytes, so that the scheduler neither unpacks a batch nor searches it for task keys.
        tasks = (pickle.dumps(partial(function, batch)) for batch in batches)
        return _in_order((executor.submit(_run, task) for task in tasks), threads(), threads)

    try:
        yield mapper
    except distributed.KilledWorker as error:
        raise AmicusError(_WORKER_DIED) from error
    except Exception as error:
        if client.status == "running":
            raise
        raise AmicusError(lost) from error
    finally:
        client.close()


def _in_order(
    submitted: Iterator[futures.Future[Any]], workers: int, watch: Callable[[], object] = object
) -> Iterator[Any]:
    """Give the results, and submit a batch for each. `watch` may end a long wait, by raising."""
    running = deque(islice(submitted, _IN_FLIGHT * workers))
    while running:
        # Once Polars is loaded, Ctrl-C ends only a timed wait.
        while not futures.wait([running[0]], timeout=0.5).done:
            watch()
        running.extend(islice(submitted, 1))
        yield running.popleft().result()


def _run(task: bytes) -> Any:
    return pickle.loads(task)()


def _run_spooled(task: Path) -> Path:
    return _spooled(_unspooled(task)(), task.parent)


def _spooled(value: object, folder: Path) -> Path:
    with writing_to(folder), tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        pickle.dump(value, file)
    return Path(file.name)


def _unspooled(path: Path) -> Any:
    content = path.read_bytes()
    path.unlink()
    return pickle.loads(content)


def _start_fork_server() -> None:
    """Start it with Ctrl-C held back, or it would print a traceback while it imports.

    Make the executor first. That starts Python's resource tracker, which lets Ctrl-C through again.
    """
    from multiprocessing import forkserver

    # Each worker imports the program's main module, which is usually our command.
    forkserver.set_forkserver_preload(["amicus.fleet.preload", "amicus.cli"])
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        forkserver.ensure_running()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(lifeline: Connection) -> None:
    """A worker ends when the run closes its end of the pipe, or dies."""

    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the run's to handle.
    threading.Thread(target=watch, daemon=True).start()
