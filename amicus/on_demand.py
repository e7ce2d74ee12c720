"""Calling `amicus.engine.single` from a store, which must not import an engine until it needs one.

Polars' threads do not survive a fork, and the child would wait for them for ever. So a process
that was forked after Polars was loaded, as a preloading web server's is, computes in a new one.
"""

import os
import pickle
import subprocess
import sys
from importlib import import_module
from typing import Any

from amicus.errors import AmicusError
from amicus.profile.request import Request
from amicus.sqlite.connection import Connection

_lost_threads = False


def call(function: str, connection: Connection, request: Request) -> Any:
    if not _lost_threads:
        return getattr(import_module("amicus.engine.single"), function)(connection, request)
    with connection.read() as con:
        path = con.execute("SELECT CAST(file AS BLOB) FROM pragma_database_list").fetchone()[0]
    done = subprocess.run(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        input=pickle.dumps((function, os.fsdecode(path), connection.timeout, request)),
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )
    if done.returncode:
        raise AmicusError(f"the process that computes a profile ended with {done.returncode}")
    if isinstance(result := pickle.loads(done.stdout), AmicusError):
        raise result
    return result


def serve() -> None:
    """The new process's side of `call`."""
    function, path, timeout, request = pickle.load(sys.stdin.buffer)
    try:
        with Connection(path, timeout=timeout) as connection:
            result = call(function, connection, request)
    except AmicusError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)


def _after_fork() -> None:
    global _lost_threads
    _lost_threads = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
