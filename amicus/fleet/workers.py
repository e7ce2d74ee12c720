"""Where batches run: in this process, on a process pool, or on a Dask cluster."""

import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from itertools import islice
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from amicus.errors import AmicusError
from amicus.fleet.workspace import translated
from amicus.settings import Settings

if TYPE_CHECKING:
    from amicus.engine.runner import Mapper

_Batch = TypeVar("_Batch")
_Result = TypeVar("_Result")

_BATCHES_WORTH_A_POOL = 4
_IN_FLIGHT = 3  # Batches for each worker. It bounds memory, however large the fleet.
_DASK_WAIT_SECONDS = 20
_WORKER_DIED = "a worker process died; every file is whole, so run again"


def batched(
    items: Iterable[_Batch], most: float, weight: Callable[[_Batch], float] = lambda item: 1
) -> Iterator[list[_Batch]]:
    """Split items into batches that weigh `most` or less, or that hold one item."""
    batch, total = list[_Batch](), 0.0
    for item in items:
        total += (own := weight(item))
        if batch and total > most:
            yield batch
            batch, total = [], own
        batch.append(item)
    if batch:
        yield batch


@contextmanager
def workers(settings: Settings, spool: Path) -> Iterator["Mapper"]:
    """Give a `map` that starts its workers when it first has enough batches for them."""
    with ExitStack() as stack:

        @cache
        def started() -> "Mapper":
            if settings.scheduler:
                return stack.enter_context(_dask(settings.scheduler))
            return stack.enter_context(_processes(settings.workers or default_workers(), spool))

        def mapper(
            function: Callable[[_Batch], _Result], batches: Sequence[_Batch]
        ) -> Iterator[_Result]:
            is_asked_for = settings.scheduler or settings.workers
            is_worth_it = len(batches) >= (1 if is_asked_for else _BATCHES_WORTH_A_POOL)
            if is_worth_it and (settings.scheduler or settings.workers != 1):
                return started()(function, batches)
            return map(function, batches)

        yield mapper


def default_workers() -> int:
    """Return more than the cores, since each worker often waits for a commit to reach the disk."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(4 * (cores or 1), max(16, cores or 1), 60)


@contextmanager
def _processes(workers: int, spool: Path) -> Iterator["Mapper"]:
    """Tasks and results travel as files in `spool`, and only their names through the pool's pipes.

    A name is sent whole or not at all. The pool would wait for ever for the rest of a longer
    message, if its worker were killed while sending it.
    """
    # Forking a process that runs DuckDB's or Dagster's threads is not safe.
    if has_fork_server := "forkserver" in multiprocessing.get_all_start_methods():
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["amicus.fleet.files", __name__])
    else:
        context = multiprocessing.get_context("spawn")  # type: ignore[assignment]
    lifeline, our_end = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(workers, context, _start_worker, (lifeline,))

    def submit(task: Callable[[], object]) -> Future[Path]:
        return executor.submit(_run_spooled, _spooled(task, spool))

    def result(future: Future[Path]) -> Any:
        while not future.done():  # Once Polars is loaded, Ctrl-C ends only a timed wait.
            with suppress(TimeoutError):
                future.exception(0.2)
        return _unspooled(future.result())

    try:
        with lifeline, our_end:  # Closing it stops the workers. Each file is whole, even then.
            if has_fork_server:
                _start_fork_server()
            yield partial(_map, submit, result, _IN_FLIGHT * workers)
    except BrokenExecutor as error:
        raise AmicusError(_WORKER_DIED) from error
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def _dask(address: str) -> Iterator["Mapper"]:
    """Dask itself would wait for ever for a worker, or for a scheduler that has stopped."""
    try:
        import distributed
    except ImportError:
        raise AmicusError("a scheduler needs the dask extra: amicus-pipeline[dask]") from None
    try:
        client = distributed.Client(address, timeout=_DASK_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AmicusError(f"no Dask scheduler at {address}: {error}") from error
    lost = f"lost the Dask scheduler at {address}; every file is whole, so run again"

    def connected() -> distributed.Client:
        if client.status != "running":
            raise AmicusError(lost)
        return client

    def threads() -> int:
        deadline = time.monotonic() + _DASK_WAIT_SECONDS
        try:
            while not (found := connected().nthreads(callback_timeout=_DASK_WAIT_SECONDS)):
                if time.monotonic() > deadline:
                    raise AmicusError(f"the Dask scheduler at {address} has no workers")
                time.sleep(0.2)
        except OSError as error:
            raise AmicusError(lost) from error
        return int(sum(found.values()))

    def submit(task: Callable[[], object]) -> Any:
        return connected().submit(_call, task, pure=False)

    def result(future: Any) -> Any:
        while True:
            try:
                # The limit covers fetching too, so a result that is ready gets the whole of it.
                return future.result(_DASK_WAIT_SECONDS / (1 if future.done() else 10))
            except TimeoutError:
                threads()
            except distributed.KilledWorker as error:
                raise AmicusError(_WORKER_DIED) from error
            except (CancelledError, OSError) as error:
                if future.status == "error":  # The task's own.
                    raise
                raise AmicusError(lost) from error

    try:
        yield partial(_map, submit, result, _IN_FLIGHT * threads())
    finally:
        client.close()


def _map(
    submit: Callable[[Callable[[], _Result]], Any],
    result: Callable[[Any], _Result],
    in_flight: int,
    function: Callable[[_Batch], _Result],
    batches: Iterable[_Batch],
) -> Iterator[_Result]:
    """Give the results in order, with at most `in_flight` batches under way."""
    # In a partial, so that Dask does not search a batch for task keys.
    submitted = (submit(partial(function, batch)) for batch in batches)
    running = deque(islice(submitted, in_flight))
    while running:
        done = result(running.popleft())
        running.extend(islice(submitted, 1))
        yield done


def _call(task: Callable[[], _Result]) -> _Result:
    return task()


def _run_spooled(task: Path) -> Path:
    return _spooled(_unspooled(task)(), task.parent)


def _spooled(value: object, folder: Path) -> Path:
    with translated(folder), tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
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
