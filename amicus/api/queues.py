"""One request at a time for each file, in such a way that a locked file ties up few threads."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar
from weakref import WeakValueDictionary

from amicus.errors import LockedError

WAIT_SECONDS = 3.0  # For another program's lock, from a request's arrival.
_MOMENT = 0.25  # A lock that lasts longer is no ordinary write.
_MOST_WAITING = 4  # Requests for one locked file. Any more are refused at once.

_Result = TypeVar("_Result")


@dataclass
class _Queue:
    changed: threading.Condition = field(default_factory=threading.Condition)
    length: int = 0
    is_busy: bool = False
    is_locked: bool = False  # By another program, as the latest attempt found.


class Turns:
    """Copying a file while another thread has it open would drop that thread's SQLite locks."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._queues = WeakValueDictionary[str, _Queue]()

    def take(self, path: str, work: Callable[[float], _Result]) -> _Result:
        """Call `work` in turn, with the seconds for which it may wait for the file's lock."""
        deadline = time.monotonic() + WAIT_SECONDS
        with self._guard:
            queue = self._queues.setdefault(path, _Queue())

        def is_one_too_many() -> bool:
            return queue.is_locked and queue.length > _MOST_WAITING

        with queue.changed:
            queue.length += 1
            queue.changed.wait_for(lambda: not queue.is_busy or is_one_too_many())
            if queue.is_busy:
                queue.length -= 1
                raise LockedError(path, "locked by another program")
            queue.is_busy = True
        is_locked = False
        try:
            try:
                return work(_MOMENT)
            except LockedError:
                with queue.changed:
                    queue.is_locked = True
                    queue.changed.notify_all()
                return work(max(deadline - time.monotonic(), 0))
        except LockedError as error:
            is_locked = True
            raise LockedError(path, "locked by another program") from error
        finally:
            with queue.changed:
                queue.length -= 1
                queue.is_busy, queue.is_locked = False, is_locked
                queue.changed.notify_all()
