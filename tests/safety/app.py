"""An app that never stops writing: `python -m tests.safety.app FILE WRITES HABIT PAUSE`.

Each write is a transaction that adds a numbered row. Under the habit `sources` it also counts a
query, so that whatever a run extracted is stale at once. A line on stdin stops it early.
"""

import json
import select
import sqlite3
import sys
import time

DAY = "2026-12-01"
_PUBLISHED = "SELECT query_count FROM amicus_usage_monthly WHERE month = substr(?, 1, 7)"
_COUNTED = "SELECT query_count FROM amicus_usage WHERE day = ?"


def main(path, writes, habit, pause):
    con = sqlite3.connect(path, timeout=60, isolation_level=None)
    con.execute("PRAGMA synchronous = NORMAL")
    (seen,) = con.execute(_PUBLISHED, (DAY,)).fetchone()
    done = stale = longest_wait = 0
    print("ready", flush=True)
    while done < int(writes) and not select.select([sys.stdin], [], [], float(pause))[0]:
        asked = time.monotonic()
        con.execute("BEGIN IMMEDIATE")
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
    print(json.dumps({"writes": done, "stale": stale, "longest_wait": longest_wait}))


if __name__ == "__main__":
    main(*sys.argv[1:])
