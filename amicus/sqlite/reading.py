"""Reading a file that the app may open, write or close at any moment."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from amicus import limits
from amicus.sqlite.connection import Connection
from amicus.sqlite.handle import TornReadError

_Result = TypeVar("_Result")


def read_file(
    path: str,
    read: Callable[[Connection], _Result],
    *,
    timeout: float = limits.LOCK_WAIT_SECONDS,
) -> _Result:
    """Call `read` on `Connection.to_read(path)`, and again with locks if the file changed."""
    with suppress(TornReadError), Connection.to_read(path, timeout=timeout) as connection:
        return read(connection)
    with Connection(path, mode="ro", timeout=timeout) as connection:
        return read(connection)
