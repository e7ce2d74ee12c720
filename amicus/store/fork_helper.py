"""Calling the engines from a process that may have been forked.

Polars' threads do not survive a fork, and the child would wait for them for ever. So a process
that was forked after Polars was loaded, as a preloading web server's is, computes in a helper
process. That is started at the first need, and ends when its pipe is closed.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from amicus.errors import AmicusError
from amicus.sqlite.connection import Connection

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class _Helper:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self._stop)

    def ask(self, *question: object) -> Any:
        with self._lock:
            if not self._process or self._process.poll() is not None:
                self._stop()
                self._process = _start()
            process = self._process
            assert process.stdin and process.stdout
            try:
                pickle.dump(question, process.stdin)
                process.stdin.flush()
                return pickle.load(process.stdout)
            except BaseException as error:
                self._stop()  # Or its late answer would go to the next caller.
                if isinstance(error, EOFError | BrokenPipeError | pickle.UnpicklingError):
                    cause = f"the process that computes profiles ended with {process.returncode}"
                    raise AmicusError(cause) from error
                raise

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:  # Closing flushes what it never read.
                process.kill()


_helper: _Helper | None = None


def call(
    function: Callable[Concatenate[Connection, _Arguments], _Result],
    connection: Connection,
    *args: _Arguments.args,
    **kwargs: _Arguments.kwargs,
) -> _Result:
    """Call a function that reads the file and uses the engines, here or in the helper."""
    if not _helper:
        return function(connection, *args, **kwargs)
    result = _helper.ask(function, connection.absolute_path, connection.timeout, args, kwargs)
    if isinstance(result, AmicusError):
        raise result
    return cast(_Result, result)


def serve() -> None:
    """Answer calls, as the helper, until the pipe is closed."""
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, path, timeout, args, kwargs = pickle.load(sys.stdin.buffer)
        try:
            with Connection.to_read(path, timeout=timeout) as connection:
                result = function(connection, *args, **kwargs)
        except AmicusError as error:
            result = error
        pickle.dump(result, answers)
        answers.flush()


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        start_new_session=True,  # Ctrl-C is the caller's to handle.
    )


def _after_fork() -> None:
    global _helper
    _helper = _Helper() if "polars" in sys.modules else None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
