"""One request at a time for each person. A request that waits holds no thread and no worker.

Taking turns also keeps us from copying a file that another of our threads has open, which would
drop that thread's SQLite locks.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar
from weakref import WeakValueDictionary

from amicus.errors import LockedError

LOCK_SECONDS = 3.0  # For another program's lock, from a request's arrival.
TURN_SECONDS = 10.0  # For the person's earlier requests.
_PAUSE_SECONDS = 0.1

_Result = TypeVar("_Result")


class Turns:
    def __init__(self) -> None:
        self._locks = WeakValueDictionary[str, asyncio.Lock]()

    async def take(self, key: str, attempt: Callable[[], Awaitable[_Result]]) -> _Result:
        """Await `attempt` in turn, and again for as long as it may wait for the file's lock."""
        deadline = time.monotonic() + LOCK_SECONDS
        lock = self._locks.setdefault(key, asyncio.Lock())
        try:
            async with asyncio.timeout(TURN_SECONDS):
                await lock.acquire()
        except TimeoutError:
            raise LockedError(key, "busy with earlier requests") from None
        try:
            while True:
                try:
                    return await attempt()
                except LockedError as error:
                    if time.monotonic() >= deadline:
                        cause, *_ = error.cause.partition(" for more than")  # Of one attempt.
                        raise LockedError(key, cause) from error
                await asyncio.sleep(_PAUSE_SECONDS)
        finally:
            lock.release()
