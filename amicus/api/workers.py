"""The processes that compute. Threads would share one core, and one that hangs cannot be ended."""

import asyncio
import faulthandler
import os
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from typing import Self, TypeVar

from amicus.api import logs
from amicus.errors import AmicusError
from amicus.store.helper_process import HelperProcess

_Result = TypeVar("_Result")

WORK_SECONDS = 60.0  # After which a worker prints where it hangs, and ends.
_MOST_BY_DEFAULT = 5
_STALL_SECONDS = 1.0  # If every worker is busy and none finishes for so long, one is added,
_MOST_ADDED = 8  # up to this many.


class Workers:
    """Entering starts them, and returns when they have imported the engines."""

    def __init__(self, count: int | None = None) -> None:
        # One more than the cores, since a worker also waits for the disk.
        count = count or min((os.cpu_count() or 1) + 1, _MOST_BY_DEFAULT)
        self._most = count + _MOST_ADDED
        self._all = [HelperProcess() for _ in range(count)]
        self._finished = 0  # Calls.
        self._idle = asyncio.LifoQueue[HelperProcess]()
        self._threads = ThreadPoolExecutor(self._most)  # Each waits for one worker's answer.

    def __enter__(self) -> Self:
        for worker in self._threads.map(_started, self._all):
            self._idle.put_nowait(worker)
        return self

    def __exit__(self, *exc_info: object) -> None:
        for worker in self._all:
            worker.stop()
        self._threads.shutdown()

    async def run(self, work: Callable[[], _Result]) -> _Result:
        """Call `work`, which must be picklable, in the next worker that is idle."""
        worker = await self._idle.get()
        try:
            result = asyncio.wrap_future(
                self._threads.submit(worker.call, _guarded, work, WORK_SECONDS)
            )
            before = self._progress()
            await asyncio.wait([result], timeout=_STALL_SECONDS)
            is_stalled = not result.done() and self._idle.empty() and self._progress() == before
            if is_stalled and len(self._all) < self._most:
                await self._add()
            return await result
        finally:
            self._finished += 1
            self._idle.put_nowait(worker)

    def _progress(self) -> tuple[int, int]:
        return self._finished, len(self._all)

    async def _add(self) -> None:
        self._all.append(worker := HelperProcess())
        try:
            await asyncio.wrap_future(self._threads.submit(_started, worker))
        except (AmicusError, OSError) as error:  # Its first call tries again.
            logs.log.error("another worker could not be started: %s", error)
        self._idle.put_nowait(worker)


def _started(worker: HelperProcess) -> HelperProcess:
    worker.call(_prepare)
    return worker


@cache
def _prepare() -> None:
    # A service manager signals every process, and the server still needs this one to finish.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    logs.send_to_stderr()
    import_module("amicus.api.answers")
    import_module("amicus.store.on_demand")


def _guarded(work: Callable[[], _Result], seconds: float) -> _Result:
    _prepare()
    faulthandler.dump_traceback_later(seconds, exit=True)  # It needs neither the GIL nor us.
    try:
        return work()
    except AmicusError:
        raise
    except Exception as error:
        logs.log_fault(error)
        raise AmicusError(f"internal error: {type(error).__name__}") from None
    finally:
        faulthandler.cancel_dump_traceback_later()
