"""Repeated runs beside an app, in another process, that keeps writing."""

import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

import pytest

from amicus.userfile import publish
from tests.helpers import NOW, refresh
from tests.other_program import other_program
from tests.safety import app, files, lock_times

SHIPPED, WAITING = 0, 5  # The app's busy timeout, in seconds.
STEADY, RESTLESS = 0.02, 0.0005  # Its mean pause between writes.
SAVE_A_TOPIC = "INSERT INTO bookmarked_topics (topic_id) VALUES (hex(randomblob(8)))"


@dataclass
class Tally:
    writes: int = 0  # That the app committed.
    refused: int = 0  # That met our lock, and failed.
    lost: int = 0  # That were committed, and are not in the file.
    stale: int = 0  # Totals that the app saw published over a later write of its own.
    longest_wait: float = 0  # The app's, for the write lock.
    runs: int = 0
    written: int = 0
    deferred: int = 0
    failures: list = field(default_factory=list)
    holds: list = field(default_factory=list)  # Seconds for which we held the write lock.


def race(user, habit, until, **manner):
    """Force runs on `user` until `until` says so."""
    with busy_app(user, habit, **manner) as tally, lock_times.recorded() as tally.holds:
        while not until(tally):
            tally.runs += 1
            # At one `as_of` the row would stay as it is, and SQLite would have nothing to sync.
            report = refresh(user.path, NOW + timedelta(seconds=tally.runs), force=True).report
            tally.written += len(report.written)
            tally.deferred += len(report.deferred)
            tally.failures += report.failed.values()
    return tally


@contextmanager
def busy_app(user, habit, *, timeout=WAITING, pause=RESTLESS, seed=0):
    """The app's side of the tally is filled in at the end."""
    user.sql("CREATE TABLE app_writes (number INTEGER PRIMARY KEY, body TEXT)")
    user.used(app.DAY, 0)
    refresh(user.path)
    before, tally = files.contents(user.path), Tally()
    args = map(str, (user.path, timeout, habit, pause, seed))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-m", app.__name__, *args], cwd=files.ROOT, **pipes
    ) as p:
        assert p.stdout.readline() == b"ready\n"
        yield tally
        vars(tally).update(json.loads(p.communicate()[0]))

    found = set(user.sql("SELECT * FROM app_writes"))
    tally.lost = sum((n, f"write {n}") not in found for n in range(tally.writes))
    [(counted,)] = user.sql("SELECT query_count FROM amicus_usage WHERE day = ?", app.DAY)
    assert counted == (tally.writes if habit == "sources" else 0)
    assert set(files.lost(before, files.contents(user.path))) <= {"amicus_usage"}
    assert files.integrity(user.path) == "ok"


@contextmanager
def never_still(user, statement=SAVE_A_TOPIC):
    """The app commits this whenever we have just looked at the file."""
    look = publish._current

    def look_then_write(connection, update):
        found = look(connection, update)
        run(statement)
        return found

    with other_program(user.path) as run, pytest.MonkeyPatch.context() as patch:
        patch.setattr(publish, "_current", look_then_write)
        yield
