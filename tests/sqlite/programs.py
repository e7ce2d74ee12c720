"""Other programs that do one thing to a file."""

import subprocess
import sys

_CONNECT = """
import os, sqlite3, sys
con = sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None)
"""


def _run(script, *arguments):
    command = [sys.executable, "-S", "-c", _CONNECT + script, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def killed_after(path, *statements):
    """Runs the statements, and dies without closing the file."""
    done = _run("for sql in sys.argv[2:]: con.execute(sql)\nos._exit(9)", path, *statements)
    assert done.returncode == 9, done.stderr


def sees_us(path):
    """Whether our lock keeps another program from having the file to itself."""
    script = "con.executescript('PRAGMA locking_mode = EXCLUSIVE; BEGIN IMMEDIATE')"
    return "database is locked" in _run(script, path).stderr


def content(path):
    """The bytes of the file and its WAL. Closing a handle here would drop SQLite's locks."""
    return subprocess.run(["cat", path, f"{path}-wal"], capture_output=True).stdout
