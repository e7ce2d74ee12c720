"""Workers that each write one file back, and send themselves SIGKILL at a chosen moment.

`python -m tests.safety.victim` reads its job from stdin, and forks a worker for each file. For each
it prints the exit code and the moment of death. A worker with no such moment lives, and reports
every moment that it passed.
"""

import json
import os
import pickle
import signal
import sqlite3
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack

from amicus import FileError
from amicus.settings import Settings
from amicus.userfile import publish, stored, visit
from tests.sqlite.system_calls import INT, LONG, POINTER, replaced

_STAGES = {
    "CREATE": "migration",
    "ALTER": "migration",
    "INSERT INTO amicus_pipeline_migrations": "migration",
    "INSERT": "write-back",
    "DELETE": "write-back",
    "COMMIT": "commit",
    "PRAGMA wal_checkpoint": "checkpoint",
}
_DISK_CALLS = {
    b"pwrite": (LONG, INT, POINTER, LONG, LONG),
    b"pwrite64": (LONG, INT, POINTER, LONG, LONG),
    b"ftruncate": (INT, INT, LONG),
    b"unlink": (INT, POINTER),
}


class Fuse:
    """Counts moments from the first statement that writes."""

    def __init__(self, fatal, report):
        self.fatal, self.report = fatal, report
        self.stage = None
        self.passed = Counter()
        self.log = []
        self._hooks = ExitStack()  # They last for the process.

    def tick(self, kind, last_act=lambda: None):
        if self.stage:
            self.passed[kind] += 1
            self.log.append([kind, self.passed[kind], self.stage])
            if self.log[-1] == self.fatal:
                self.report(self.log[-1:])
                last_act()
                os.kill(os.getpid(), signal.SIGKILL)

    def watch_statements(self):
        connect = sqlite3.connect

        def watched(*args, **options):
            con = connect(*args, **options)
            con.set_trace_callback(self._on_statement)
            con.set_progress_handler(lambda: self.tick("step"), 1)
            return con

        sqlite3.connect = watched

    def watch_disk(self):
        """Does nothing on a Python whose SQLite keeps its symbols to itself."""
        for name, types in _DISK_CALLS.items():
            self._hooks.enter_context(replaced(name, types, self._counted))

    def _counted(self, call):
        def counted(*args):
            def tear():  # Half of a fatal write reaches the file.
                if len(args) == 4:
                    call(args[0], args[1], args[2] // 2, args[3])

            self.tick("disk", tear)
            return call(*args)

        return counted

    def _on_statement(self, statement):
        lines = (line for line in statement.splitlines() if line and not line.startswith("--"))
        start = next(lines, "")
        same = "close" if self.stage == "commit" else self.stage
        self.stage = next((s for key, s in _STAGES.items() if start.startswith(key)), same)
        self.tick("statement")


def _commit_half_way():
    """The fault that the proof must catch: the profile and the months in two transactions."""

    def write_in_two(con, before, after, targets):
        half = after._replace(rows=before.rows)
        stored.write_stored(con, before, half, targets)
        con.execute("COMMIT")
        con.execute("BEGIN IMMEDIATE")
        stored.write_stored(con, half, after, targets)

    publish.write_stored = write_in_two


def write(path, update):
    """What a worker does to one file."""
    job = str(path), visit.Snapshot(update.state, None), update
    [written] = visit.write_each([job], Settings(), dry_run=False)
    if isinstance(written, FileError):
        raise written
    assert written.outcome == "stored"


def _work(path, update, fuse):
    fuse.watch_statements()
    fuse.watch_disk()
    write(path, update)
    fuse.report(fuse.log)


def main(update, is_atomic, victims):
    if not is_atomic:
        _commit_half_way()
    for path, fatal in victims:
        with tempfile.TemporaryFile(buffering=0) as report:
            if not (pid := os.fork()):
                _work(path, update, Fuse(fatal, lambda log: report.write(json.dumps(log).encode())))
                os._exit(0)
            code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            report.seek(0)
            print(json.dumps([code, json.load(report)]), flush=True)


if __name__ == "__main__":
    main(*pickle.load(sys.stdin.buffer))
