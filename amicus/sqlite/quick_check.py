"""Whether a file's pages are sound, as far as SQLite's `quick_check` can tell."""

import sqlite3


def pages_are_sound(con: sqlite3.Connection) -> bool:
    # query_only: SQLite 3.44 checks a full-text index with an INSERT, and would then keep the write
    # lock until our transaction ends. ignore_check_constraints: a newer app's CHECK may call a
    # function that our SQLite lacks.
    con.execute("PRAGMA query_only = ON")
    con.execute("PRAGMA ignore_check_constraints = ON")
    try:
        verdict = str(con.execute("PRAGMA quick_check(1)").fetchone()[0])
    finally:
        con.execute("PRAGMA ignore_check_constraints = OFF")
        con.execute("PRAGMA query_only = OFF")
    # Complaints about pages come first. Others are about single rows, such as a misplaced NULL.
    return not verdict.startswith(("*** in database", "database disk image"))
