"""Reading a file that the app may open, write or close at any moment."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from amicus import limits
from amicus.sqlite.connection import Connection
from amicus.sqlite.handle import Handle, open_file, open_to_read, using
from amicus.sqlite.transactions import TornReadError

_Result = TypeVar("_Result")


def read_bare(path: str, read: Callable[[Handle], _Result], timeout: float) -> _Result:
    """Open, call `read` and close. If the file changed under it, do so again with locks."""
    with suppress(TornReadError), using(open_to_read(path, timeout)) as handle:
        return read(handle)
    with using(open_file(path, "ro", timeout)) as handle:
        return read(handle)


def read_file(
    path: str,
    read: Callable[[Connection], _Result],
    *,
    timeout: float = limits.LOCK_WAIT_SECONDS,
) -> _Result:
    """The same, for a function that takes a `Connection`."""
    return read_bare(path, lambda handle: read(Connection(handle)), timeout)
