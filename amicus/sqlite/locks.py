"""Asking for a file's locks, which another program may hold."""

import random
import sqlite3
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from amicus.sqlite.failures import is_busy

_Result = TypeVar("_Result")


def attempts(timeout: float, pause: Callable[[float], None] | None = None) -> Iterator[bool]:
    """Pauses between attempts at a lock, and says of each whether it is the last."""
    # SQLite's own busy handler backs off to 100 ms, which starves us beside an app that writes
    # constantly, and it cannot be interrupted by Ctrl-C.
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        yield False
        (pause or time.sleep)(random.uniform(0.0002, 0.002))
    yield True


def attempt(action: Callable[[], _Result], *, is_last: bool = False) -> _Result | None:
    """None if a lock is in the way. The last attempt raises SQLite's error instead."""
    try:
        return action()
    except sqlite3.OperationalError as error:
        if is_last or not is_busy(error):
            raise
        return None


def retry_while_busy(action: Callable[[], _Result], timeout: float) -> _Result:
    """Call `action` until no lock is in its way. It must not return None."""
    for is_last in attempts(timeout):
        if (result := attempt(action, is_last=is_last)) is not None:
            return result
    raise AssertionError("the last attempt returns or raises")


def first_row(con: sqlite3.Connection, statement: str, timeout: float) -> Any:
    """Run a statement that needs a lock."""
    return retry_while_busy(lambda: con.execute(statement), timeout).fetchone()
