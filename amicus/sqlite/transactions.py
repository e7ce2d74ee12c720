"""One read transaction, or one write transaction, on an open file. They do not nest."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from amicus.errors import LockedError
from amicus.sqlite import locks, on_disk
from amicus.sqlite.handle import Handle


class Revision(NamedTuple):
    """Moves whenever anyone, we included, changes the file. It has meaning for one handle only."""

    by_others: int
    by_us: int


class ChangedError(Exception):
    """Someone has written to the file since the revision that a write was meant for."""


class TornReadError(LockedError):
    """The file changed while it was read without locks, so what was read must be thrown away."""


def revision(handle: Handle) -> Revision:
    (version,) = locks.first_row(handle.con, "PRAGMA data_version", handle.timeout)
    return Revision(version + (handle.reopened << 32), handle.con.total_changes)


@contextmanager
def reading(handle: Handle, timeout: float) -> Iterator[sqlite3.Connection]:
    """One consistent snapshot."""
    con = handle.con
    if handle.at_rest:  # It takes no lock, so only the file's own state can vouch for it.
        try:
            yield con
        finally:
            if handle.at_rest != on_disk.state(handle.real):
                raise TornReadError(handle.path, "another program changed it while it was read")
        return
    con.execute("BEGIN")
    try:
        locks.first_row(con, "PRAGMA data_version", timeout)  # BEGIN alone takes no snapshot.
        yield con
    finally:
        con.rollback()


@contextmanager
def writing(
    handle: Handle, timeout: float, *, only_at: Revision | None = None
) -> Iterator[sqlite3.Connection]:
    """Hold the write lock, and commit if the block ends without an error.

    With `only_at`, a file at any other revision is a `ChangedError`. What was read at that revision
    still holds, so nothing needs to be read under the lock.
    """

    def require_unchanged() -> None:
        if only_at and revision(handle) != only_at:
            raise ChangedError

    handle.require_writable()
    try:
        for is_last in locks.attempts(timeout, handle.pause):
            handle.require_in_place()
            if locks.attempt(lambda: handle.con.execute("BEGIN IMMEDIATE"), is_last=is_last):
                break
            require_unchanged()  # There is no need to wait for the lock to learn that.
        require_unchanged()
        yield handle.con
        handle.require_in_place()
        locks.first_row(handle.con, "COMMIT", timeout)
        handle.has_commits_in_wal = True
    finally:
        handle.con.rollback()
