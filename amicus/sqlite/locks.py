"""Asking for a file's locks, which another program may hold."""

import random
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from amicus.sqlite.failures import is_busy


def attempts(timeout: float) -> Iterator[bool]:
    """Pauses between attempts at a lock, and says of each whether it is the last."""
    # SQLite's own busy handler backs off to 100 ms, which starves us beside an app that writes
    # constantly, and it cannot be interrupted by Ctrl-C.
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        yield False
        time.sleep(random.uniform(0.0002, 0.002))
    yield True


def attempt(con: sqlite3.Connection, statement: str, *, is_last: bool) -> sqlite3.Cursor | None:
    """None if a lock is in the way. The last attempt raises SQLite's error instead."""
    try:
        return con.execute(statement)
    except sqlite3.OperationalError as error:
        if is_last or not is_busy(error):
            raise
        return None


def retry_while_busy(con: sqlite3.Connection, statement: str, timeout: float) -> Any:
    """Returns the statement's first row."""
    cursors = (attempt(con, statement, is_last=is_last) for is_last in attempts(timeout))
    return next(filter(None, cursors)).fetchone()


@contextmanager
def exclusive(con: sqlite3.Connection, reopen: Callable[[], None]) -> Iterator[bool]:
    """Try for the lock that closing takes. It is given only if nobody else has the WAL open.

    A refusal can leave a PENDING lock, which keeps every new connection out and which only closing
    gives up. So `reopen` is called first, and `con` is then of no further use.
    """
    con.execute("PRAGMA main.locking_mode = EXCLUSIVE")
    granted = None
    try:
        granted = attempt(con, "BEGIN IMMEDIATE", is_last=False)
    finally:
        if not granted:
            reopen()
    if not granted:
        yield False
        return
    try:
        con.rollback()
        yield True
    finally:
        con.execute("PRAGMA main.locking_mode = NORMAL")
        con.execute("PRAGMA data_version").fetchone()  # The next read unlocks.
