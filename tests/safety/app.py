"""An app that keeps writing: `python -m tests.safety.app FILE TIMEOUT HABIT PAUSE SEED`.

Each write is a transaction that adds a numbered row. Under the habit `sources` it also counts a
query, so that whatever a run extracted is stale at once. With a TIMEOUT of 0 it is like the shipped
app: a write that meets a lock is dropped. PAUSE is the mean time between writes. A line on stdin,
or its end, stops it.
"""

import json
import select
import sqlite3
import sys
import time
from random import Random

DAY = "2026-12-01"
_PUBLISHED = "SELECT query_count FROM amicus_usage_monthly WHERE month = substr(?, 1, 7)"
_COUNTED = "SELECT query_count FROM amicus_usage WHERE day = ?"


def main(path, timeout, habit, pause, seed):
    con = sqlite3.connect(path, timeout=float(timeout), isolation_level=None)
    con.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = OFF")
    (seen,) = con.execute(_PUBLISHED, (DAY,)).fetchone()
    done = refused = stale = longest_wait = 0
    rng = Random(seed)
    print("ready", flush=True)
    while not select.select([sys.stdin], [], [], rng.expovariate(1 / float(pause)))[0]:
        asked = time.monotonic()
        try:
            con.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            refused += 1
            continue
        longest_wait = max(longest_wait, time.monotonic() - asked)
        (published,) = con.execute(_PUBLISHED, (DAY,)).fetchone()
        # A total that was published since our last write must include that write.
        stale += published != seen and (published,) != con.execute(_COUNTED, (DAY,)).fetchone()
        seen = published
        con.execute("INSERT INTO app_writes VALUES (?, ?)", (done, f"write {done}"))
        if habit == "sources":
            con.execute(
                "UPDATE amicus_usage SET query_count = query_count + 1 WHERE day = ?", (DAY,)
            )
        con.execute("COMMIT")
        done += 1
    con.close()
    tally = {"writes": done, "refused": refused, "stale": stale, "longest_wait": longest_wait}
    print(json.dumps(tally))


if __name__ == "__main__":
    main(*sys.argv[1:])
