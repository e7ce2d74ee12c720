"""What tables a file has, and which of our migrations made them."""

import json
import sqlite3
from typing import Any, NamedTuple

from amicus.sqlite import failures

APP_MIGRATIONS = "_migrations"  # The app's own list. We never write to it.
OUR_MIGRATIONS = "amicus_pipeline_migrations"

_LONGEST_TIME = 64  # In bytes.
# Names come as one row, which is twice as quick, and a cache hit after a write waits for it.
_NAMES = "json_group_array(lower(name)) FILTER (WHERE type IN ({}))"
_TABLES, _VIEWS, _INDEXES = map(_NAMES.format, ("'table', 'view'", "'view'", "'index'"))


class Schema(NamedTuple):
    """Names are in lower case. Reading never migrates, so any table may be missing."""

    tables: set[str]  # With the views.
    views: set[str]
    indexes: set[str]
    version: int  # The last of our migrations that has run on it, or 0.


def read_schema(con: sqlite3.Connection) -> Schema:
    names = con.execute(f"SELECT {_TABLES}, {_VIEWS}, {_INDEXES} FROM sqlite_master").fetchone()
    tables, views, indexes = (set(json.loads(array)) for array in names)
    return Schema(tables, views, indexes, stored_version(con) if OUR_MIGRATIONS in tables else 0)


def tables_in(con: sqlite3.Connection) -> set[str]:
    return set(json.loads(con.execute(f"SELECT {_TABLES} FROM sqlite_master").fetchone()[0]))


def stored_version(con: sqlite3.Connection) -> int:
    rows = rows_if_made(con, f"SELECT max(version) FROM {OUR_MIGRATIONS}")
    return int(rows[0][0] or 0) if rows else 0


def first_migration(con: sqlite3.Connection, tables: set[str]) -> str:
    """When the file's first migration ran, as `TABLE TIME`, on a connection that gives bytes.

    It is the app's first or, in a file that is not the app's, ours. Empty if there is no telling.
    """
    table = APP_MIGRATIONS if APP_MIGRATIONS in tables else OUR_MIGRATIONS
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
