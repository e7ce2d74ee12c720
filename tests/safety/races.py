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
from tests.safety import app, files, kills, lock_times, victim

SHIPPED, WAITING = 0, 5  # The app's busy timeout, in seconds.
STEADY, RESTLESS = 0.02, 0.0005  # Its mean pause between writes.
SAVE_A_TOPIC = "INSERT INTO bookmarked_topics (topic_id) VALUES (hex(randomblob(8)))"
_LONG_AGO = NOW - timedelta(days=10_000)


@dataclass
class Tally:
    writes: int = 0  # That the app committed.
    refused: int = 0  # That met our lock, and failed.
    failed_launches: int = 0  # That met our lock as they opened the file.
    lost: int = 0  # Writes that were committed, and are not in the file.
    stale: int = 0  # Totals that the app saw published over a later write of its own.
    seconds: float = 0  # For which the app ran.
    runs: int = 0
    written: int = 0
    deferred: int = 0
    failures: list = field(default_factory=list)
    holds: list = field(default_factory=list)  # Seconds for which we held the write lock.


def race(user, habit, until, *, app_waits=False, days_apart=8, **manner):
    """Repeat unforced runs until `until` says so. A profile over 7 days old has to be written."""
    with (
        busy_app(user, habit, _LONG_AGO, **manner) as tally,
        lock_times.recorded() as tally.holds,
    ):
        while not until(tally):
            tally.runs += 1
            as_of = _LONG_AGO + timedelta(days=days_apart * tally.runs)
            report = refresh(user.path, as_of, app_waits=app_waits).report
            tally.written += len(report.written)
            tally.deferred += len(report.deferred)
            tally.failures += report.failed.values()
    return tally


@contextmanager
def busy_app(user, habit, as_of=NOW, *, timeout=SHIPPED, pause=RESTLESS, seed=0):
    """The app's side of the tally is filled in at the end."""
    user.sql("CREATE TABLE app_writes (number INTEGER PRIMARY KEY, body TEXT)")
    user.used(app.DAY, 0)
    victim.write(user.path, kills.update_for(user.path, as_of))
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
    """The app commits this now, and whenever we read the file once more before a write."""
    read_state = publish.read_state

    def overtaken(*args, **options):
        run(statement)
        return read_state(*args, **options)

    with other_program(user.path) as run, pytest.MonkeyPatch.context() as patch:
        run(statement)
        patch.setattr(publish, "read_state", overtaken)
        yield
