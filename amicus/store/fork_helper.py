"""Calling the engines from a process that may have been forked.

Polars' threads do not survive a fork, and the child would wait for them for ever. So a process
that was forked after Polars was loaded, as a preloading web server's is, computes in a helper
process.
"""

import os
import sys
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from amicus.sqlite.connection import Connection
from amicus.store.helper_process import HelperProcess

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_helper: HelperProcess | None = None


def call(
    function: Callable[Concatenate[Connection, _Arguments], _Result],
    connection: Connection,
    *args: _Arguments.args,
    **kwargs: _Arguments.kwargs,
) -> _Result:
    """Call a function that reads the file and uses the engines, here or in the helper."""
    if not _helper:
        return function(connection, *args, **kwargs)
    return _helper.call(
        _on_file, function, connection.absolute_path, connection.timeout, *args, **kwargs
    )


def _on_file(
    function: Callable[..., _Result], path: str, timeout: float, /, *args: Any, **kwargs: Any
) -> _Result:
    with Connection.to_read(path, timeout=timeout) as connection:
        return function(connection, *args, **kwargs)


def _after_fork() -> None:
    global _helper
    _helper = HelperProcess() if "polars" in sys.modules else None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
