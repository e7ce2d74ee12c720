"""Our append-only migrations and their ledger. The app's `_migrations` is never touched."""

import json
import re
import sqlite3
from collections.abc import Iterator
from functools import cache
from typing import Any

from amicus import sql
from amicus.sqlite import failures

_CREATE_LEDGER = """
CREATE TABLE IF NOT EXISTS amicus_pipeline_migrations (
    version INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    applied_at TEXT NOT NULL DEFAULT (datetime('now'))
)"""

_LONGEST_TIME = 64  # In bytes.

# The table that a statement makes, or adds an index, trigger or column to.
_TABLE = re.compile(
    r"^(?:(?:CREATE|ALTER) TABLE(?: IF NOT EXISTS)?|CREATE .*?\sON) (\w+)", re.MULTILINE | re.DOTALL
)


@cache
def names() -> tuple[str, ...]:
    """Every migration of this release, in order. The first is version 1."""
    return tuple(sorted(path.stem for path in (sql.ROOT / "migrations").glob("*.sql")))


def load() -> None:
    """Read the migrations' files now, so that this is not done under the write lock."""
    tables_of(len(names()))


def tables_in(con: sqlite3.Connection) -> set[str]:
    """The names of a file's tables and views, in lower case."""
    # As one row, which is twice as quick, and a cache hit after a write waits for it.
    query = (
        "SELECT json_group_array(lower(name)) FROM sqlite_master WHERE type IN ('table', 'view')"
    )
    return set(json.loads(con.execute(query).fetchone()[0]))


def stored_version(con: sqlite3.Connection) -> int:
    """The last migration in the file's ledger, or 0."""
    rows = rows_if_made(con, "SELECT max(version) FROM amicus_pipeline_migrations")
    return int(rows[0][0] or 0) if rows else 0


def first_applied(con: sqlite3.Connection, tables: set[str]) -> str:
    """When the file's first migration ran, as `TABLE TIME`, on a connection that gives bytes.

    It is the app's first or, in a file that is not the app's, ours. Empty if there is no telling.
    """
    table = "_migrations" if "_migrations" in tables else "amicus_pipeline_migrations"
    if table not in tables:
        return ""
    try:
        row = con.execute(f"SELECT applied_at FROM {table} ORDER BY version LIMIT 1").fetchone()
    except sqlite3.DatabaseError as error:
        if failures.code(error) not in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_TOOBIG):
            raise
        return ""  # The table has other columns, or a huge value.
    time = row[0] if row and isinstance(row[0], bytes) else b""
    return f"{table} {time.decode(errors='replace')}" if 0 < len(time) <= _LONGEST_TIME else ""


def rows_if_made(con: sqlite3.Connection, query: str) -> list[Any]:
    """Query a table of ours. It has no rows before its migration has run."""
    try:
        return con.execute(query).fetchall()
    except sqlite3.OperationalError as error:
        if not str(error).startswith("no such table"):
            raise
        return []


def migrate(con: sqlite3.Connection, version: int, lost: frozenset[str]) -> None:
    """Bring a file of this format up to date, in the caller's transaction.

    The `lost` tables, which someone dropped, are first made again, empty.
    """
    for table, statement in _definitions(version) if lost else ():
        if table in lost:
            con.execute(statement)
    if not (pending := list(enumerate(names(), start=1))[version:]):
        return
    con.execute(_CREATE_LEDGER)
    for number, name in pending:
        for statement in _statements(name):
            _execute_unless_on_a_view(con, statement)
        if number == 1:
            _add_raw_signals_column(con)
    con.executemany("INSERT INTO amicus_pipeline_migrations (version, name) VALUES (?, ?)", pending)


def all_tables() -> frozenset[str]:
    """The tables that a file has after any write of ours."""
    return tables_of(len(names()))


@cache
def tables_of(version: int) -> frozenset[str]:
    """The tables that a file of this format has."""
    return frozenset(table for table, _ in _definitions(version))


def _execute_unless_on_a_view(con: sqlite3.Connection, statement: str) -> None:
    try:
        con.execute(statement)
    except sqlite3.OperationalError as error:
        if str(error) != "views may not be indexed":  # The app's table may have become a view.
            raise


def _definitions(version: int) -> Iterator[tuple[str, str]]:
    for name in names()[:version]:
        for statement in _statements(name):
            if found := _TABLE.search(statement):
                yield found[1], statement


@cache
def _statements(name: str) -> tuple[str, ...]:
    # executescript() would commit the caller's transaction, so statements run one by one.
    def split() -> Iterator[str]:
        pending = ""
        for line in sql.read(f"migrations/{name}").splitlines(keepends=True):
            pending += line
            if sqlite3.complete_statement(pending):
                yield pending
                pending = ""

    return tuple(split())


def _add_raw_signals_column(con: sqlite3.Connection) -> None:
    # SQLite has no ADD COLUMN IF NOT EXISTS.
    columns = {row[1] for row in con.execute("PRAGMA table_info(partner_profile_cache)")}
    if "raw_signals_json" not in columns:
        con.execute(
            "ALTER TABLE partner_profile_cache"
            " ADD COLUMN raw_signals_json TEXT NOT NULL DEFAULT '{}'"
        )
