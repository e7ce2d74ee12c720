"""Files to try things on, and looking at them with nothing but sqlite3."""

import shutil
import sqlite3
import tempfile
from collections import Counter
from contextlib import closing
from functools import cache
from pathlib import Path

from tests.helpers import User, ago

ROOT = Path(__file__).parents[2]
WRITTEN_BY_A_RUN = {
    "partner_profile_cache",
    "amicus_usage_monthly",
    "amicus_pipeline_state",
    "amicus_pipeline_migrations",
}


def reader(path):
    """A user with something in each table that a run reads, and notes that must outlive us."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_readers_file())
    return User(path)


@cache
def _readers_file():
    with tempfile.TemporaryDirectory() as folder:
        return _with_a_history(User(Path(folder, "user.db"))).path.read_bytes()


def _with_a_history(user):
    user.with_all_six_sections().used("2026-11-03", 4).used("2026-12-01", 2)
    user.thread(ago(days=3), "user", "assistant", chapter_ref="romans/9", cites=["calvin"])
    note = {"verse_ref": "genesis 1:1", "created_at": ago(days=9)}
    return user.insert("user_notes", *(note | {"note_text": f"note {n} " * n} for n in range(80)))


def without_amicus_tables(user):
    """As the app's schema was before it had a study partner."""
    for (table,) in user.sql("SELECT name FROM sqlite_master WHERE type = 'table'"):
        if table.startswith(("amicus_", "partner_")):
            user.sql(f"DROP TABLE {table}")
    return user


def with_unmerged_wal(user, *statements):
    """As a copy of a live file is: these commits are in its -wal alone."""
    with closing(sqlite3.connect(user.path, isolation_level=None)) as app:
        for statement in statements:
            app.execute(statement)
        spare = copy(user.path, user.path.with_name("spare"))
    for suffix in ("", "-wal"):
        Path(f"{spare}{suffix}").replace(f"{user.path}{suffix}")
    return user


def copy(path, to):
    """With its WAL or journal. No connection of this process may be in a transaction on it."""
    to.parent.mkdir(parents=True, exist_ok=True)
    for suffix in ("", "-wal", "-journal"):
        if Path(f"{path}{suffix}").exists():
            shutil.copyfile(f"{path}{suffix}", f"{to}{suffix}")
    return to


def on_disk(path):
    """The bytes of a file and of its WAL. An empty WAL is as good as none."""
    wal = Path(f"{path}-wal")
    return path.read_bytes(), wal.read_bytes() if wal.exists() else b""


def integrity(path):
    with closing(sqlite3.connect(path)) as con:
        return con.execute("PRAGMA integrity_check").fetchone()[0]


def contents(path):
    """Every row that can be read, by table, the schema's own included."""
    with closing(sqlite3.connect(path)) as con:
        con.text_factory = bytes
        schema = _readable(con, "SELECT type, name, sql FROM sqlite_master")
        found = {"sqlite_master": schema}
        for kind, name, _ in schema:
            if kind == b"table" and isinstance(name, bytes):
                table = name.decode(errors="replace").replace("\0", "")
                # The times of our migrations are the clock's.
                columns = "version, name" if table == "amicus_pipeline_migrations" else "*"
                found[table] = _readable(con, f"SELECT {columns} FROM [{table}]")
        return found


def lost(before, after):
    """The tables, other than those that a run writes, that no longer hold all that they did."""
    kept = before.keys() - WRITTEN_BY_A_RUN
    return sorted(table for table in kept if before[table] - after.get(table, Counter()))


def _readable(con, query):
    rows = Counter()
    try:
        for row in con.execute(query):
            rows[row] += 1
    except (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError):
        return rows  # What lies past the damage was not readable.
    return rows
