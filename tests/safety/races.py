"""Repeated runs beside an app, in another process, that writes constantly."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest

from amicus.engine import single
from amicus.sqlite.connection import Connection
from tests.helpers import refresh
from tests.safety import app, files


@dataclass
class Tally:
    writes: int = 0
    lost: int = 0
    stale: int = 0  # Totals that the app saw published over a later write of its own.
    longest_wait: float = 0  # The app's, for the write lock.
    runs: int = 0
    failures: list = field(default_factory=list)
    holds: list = field(default_factory=list)  # Seconds for which we held the write lock.
    last_resorts: list = field(default_factory=list)  # The same, when computing under it.


def race(user, habit, *, writes=sys.maxsize, until=lambda tally: False, pause=0.0005):
    """Force runs on `user` until the app has made its writes, or `until` says so."""
    user.sql("CREATE TABLE app_writes (number INTEGER PRIMARY KEY, body TEXT)")
    user.used(app.DAY, 0)
    refresh(user.path)
    before, tally = files.contents(user.path), Tally()
    command = [sys.executable, "-m", "tests.safety.app", user.path, str(writes), habit, str(pause)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=files.ROOT, **pipes) as process, _lock_timed(tally):
        assert process.stdout.readline() == b"ready\n"
        while process.poll() is None and not until(tally):
            tally.failures += refresh(user.path, force=True).report.failed.values()
            tally.runs += 1
        vars(tally).update(json.loads(process.communicate()[0]))

    found = set(user.sql("SELECT * FROM app_writes"))
    tally.lost = sum((n, f"write {n}") not in found for n in range(tally.writes))
    [(counted,)] = user.sql("SELECT query_count FROM amicus_usage WHERE day = ?", app.DAY)
    assert counted == (tally.writes if habit == "sources" else 0)
    assert set(files.lost(before, files.contents(user.path))) <= {"amicus_usage"}
    assert files.integrity(user.path) == "ok"
    return tally


@contextmanager
def _lock_timed(tally):
    """Times each transaction, and each checkpoint that keeps writers out."""
    write, checkpoint = Connection.write, Connection.checkpoint
    under_lock = single._refresh_under_lock

    @contextmanager
    def timed_write(self):
        taken = None
        try:
            with write(self) as con:
                taken = time.perf_counter()
                yield con
        finally:
            if taken:
                tally.holds.append(time.perf_counter() - taken)

    def timed_checkpoint(self, *, truncate=False):
        taken = time.perf_counter()
        if (done := checkpoint(self, truncate=truncate)) and truncate:
            tally.holds.append(time.perf_counter() - taken)
        return done

    def last_resort(*args):
        earlier = len(tally.holds)
        try:
            return under_lock(*args)
        finally:
            tally.last_resorts += tally.holds[earlier:]
            del tally.holds[earlier:]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Connection, "write", timed_write)
        patch.setattr(Connection, "checkpoint", timed_checkpoint)
        patch.setattr(single, "_refresh_under_lock", last_resort)
        yield
