"""The real command, in a process of its own."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from tests.helpers import NOW
from tests.safety.files import ROOT

_PATIENCE_SECONDS = 120  # Only ends a test that would otherwise hang.


@contextmanager
def started(*args, python=("-m", "amicus")):
    """In its own process group, as a shell starts it."""
    command = [sys.executable, *python, *map(str, args)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            for member in group_of(process):
                with suppress(psutil.NoSuchProcess):
                    member.kill()


def capped(limit, size):
    """For `started`: the command under one of `resource`'s limits, as `ulimit` sets it."""
    script = (
        f"import resource, sys; resource.setrlimit(resource.{limit}, ({size}, {size}))\n"
        "from amicus.cli import main; sys.exit(main())"
    )
    return "-c", script


def started_run(source, *args, **options):
    return started("run", source, "--as-of", NOW.isoformat(), "--json", *args, **options)


def finished(process):
    """Its exit code, stdout and stderr, once nothing holds those pipes open."""
    out, err = process.communicate(timeout=_PATIENCE_SECONDS)
    return process.returncode, out, err


def assert_ctrl_c_ends_the_run(moments, source, *args):
    """At each moment of `tests.safety.interrupting`, in one process, which imports Dagster once."""
    command = (",".join(moments), "run", source, "--as-of", NOW.isoformat(), *args)
    with started(*command, python=("-m", "tests.safety.interrupting")) as process:
        code, out, err = finished(process)
    clean = {"code": 130, "said": "amicus: interrupted", "locked": False, "workers": 0}
    assert (code, err) == (0, ""), err
    assert dict(map(json.loads, out.splitlines())) == dict.fromkeys(moments, clean), out


def group_of(process):
    """The living members of its process group, orphans included."""
    members = []
    for pid in psutil.pids():
        with suppress(ProcessLookupError, psutil.NoSuchProcess):
            if os.getpgid(pid) == process.pid:
                member = psutil.Process(pid)
                members += [member] if member.status() != psutil.STATUS_ZOMBIE else []
    return members


def wait_until(condition):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


@contextmanager
def locked(path, statement="BEGIN IMMEDIATE"):
    """Another process holds a transaction. Yields a function that sets when it will commit."""
    script = (
        "import sqlite3, sys, time\n"
        "con = sqlite3.connect(sys.argv[1], isolation_level=None)\n"
        "con.executescript(sys.argv[2])\n"
        "print(flush=True)\n"
        "time.sleep(float(sys.stdin.readline() or 0))\n"
        "con.commit()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-S", "-c", script, path, statement], **pipes) as holder:
        assert holder.stdout.readline() == "\n"
        yield lambda seconds: print(seconds, file=holder.stdin, flush=True)
