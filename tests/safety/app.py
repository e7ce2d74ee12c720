"""An app that keeps writing: `python -m tests.safety.app FILE TIMEOUT HABIT PAUSE SEED`.

Each write is a transaction that adds a numbered row. Under the habit `sources` it also counts a
query, so that whatever a run extracted is stale at once. Under `launches` it opens the file for
each write and closes it again; otherwise it holds the file open, as the real app does. With a
TIMEOUT of 0 it is like the shipped app: a write that meets a lock is dropped. PAUSE is the mean
time between writes. A line on stdin, or its end, stops it.
"""

import json
import select
import sqlite3
import sys
import time
from collections import Counter
from contextlib import closing, contextmanager
from random import Random

DAY = "2026-12-01"
_PUBLISHED = "SELECT query_count FROM amicus_usage_monthly WHERE month = substr(?, 1, 7)"
_COUNTED = "SELECT query_count FROM amicus_usage WHERE day = ?"
_COUNT = "UPDATE amicus_usage SET query_count = query_count + 1 WHERE day = ?"


class App:
    def __init__(self, path, timeout, habit):
        self.path, self.timeout, self.habit = path, timeout, habit
        self.tally = Counter()
        with self.launched() as con:
            self.seen = con.execute(_PUBLISHED, (DAY,)).fetchone()

    @contextmanager
    def launched(self):
        with closing(sqlite3.connect(self.path, self.timeout, isolation_level=None)) as con:
            for pragma in ("journal_mode = WAL", "foreign_keys = ON", "secure_delete = OFF"):
                con.execute(f"PRAGMA {pragma}")
            yield con

    @contextmanager
    def counting_a_lock_as(self, failure):
        try:
            yield
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            self.tally[failure] += 1

    def write(self, con):
        with self.counting_a_lock_as("refused"):
            con.execute("BEGIN IMMEDIATE")
            published = con.execute(_PUBLISHED, (DAY,)).fetchone()
            # A total that was published since our last write must include that write.
            self.tally["stale"] += published not in (
                self.seen,
                con.execute(_COUNTED, (DAY,)).fetchone(),
            )
            self.seen, number = published, self.tally["writes"]
            con.execute("INSERT INTO app_writes VALUES (?, ?)", (number, f"write {number}"))
            if self.habit == "sources":
                con.execute(_COUNT, (DAY,))
            con.execute("COMMIT")
            self.tally["writes"] += 1


def turns(pause, rng):
    print("ready", flush=True)
    while not select.select([sys.stdin], [], [], rng.expovariate(1 / pause))[0]:
        yield


def main(path, timeout, habit, pause, seed):
    app, until_stopped = App(path, float(timeout), habit), turns(float(pause), Random(seed))
    started = time.monotonic()
    if habit == "launches":
        for _ in until_stopped:
            with app.counting_a_lock_as("failed_launches"), app.launched() as con:
                app.write(con)
    else:
        with app.launched() as con:
            for _ in until_stopped:
                app.write(con)
    print(json.dumps({**app.tally, "seconds": time.monotonic() - started}))


if __name__ == "__main__":
    main(*sys.argv[1:])
