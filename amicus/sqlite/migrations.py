"""Our append-only migrations, and the statements that a file still needs."""

import re
import sqlite3
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from amicus import sql
from amicus.errors import FileError
from amicus.sqlite.handle import Handle
from amicus.sqlite.schema import OUR_MIGRATIONS, Schema, read_schema

_CREATE_OUR_MIGRATIONS = f"""
CREATE TABLE IF NOT EXISTS {OUR_MIGRATIONS} (
    version INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    applied_at TEXT NOT NULL DEFAULT (datetime('now'))
)"""
_ADD_RAW_SIGNALS = (
    "ALTER TABLE partner_profile_cache ADD COLUMN raw_signals_json TEXT NOT NULL DEFAULT '{}'"
)

_TABLE = re.compile(
    r"^(?:(?:CREATE|ALTER) TABLE(?: IF NOT EXISTS)?|CREATE .*?\sON) (\w+)", re.MULTILINE | re.DOTALL
)
_CREATES = re.compile(r"^CREATE (?:TABLE|INDEX) IF NOT EXISTS (\w+)", re.MULTILINE)


class _Statement(NamedTuple):
    text: str
    version: int  # Of its migration.
    table: str | None  # That it makes, or adds an index, trigger or column to.
    creates: str | None  # The table or index that it makes unless the file has it.


@cache
def names() -> tuple[str, ...]:
    """Every migration of this release, in order. The first is version 1."""
    return tuple(sorted(path.stem for path in (sql.ROOT / "migrations").glob("*.sql")))


def load() -> None:
    """Read the migrations' files now, so that this is not done under the write lock."""
    _statements()


def all_tables() -> frozenset[str]:
    """The tables that a file has after any write of ours."""
    return tables_of(len(names()))


@cache
def tables_of(version: int) -> frozenset[str]:
    """The tables that a file of this format has."""
    return frozenset(s.table for s in _statements() if s.table and s.version <= version)


def lost_tables(schema: Schema) -> frozenset[str]:
    """The tables that we made and someone has dropped. Any write makes them again, empty."""
    return tables_of(schema.version) - schema.tables


def require_known(schema: Schema, path: str) -> None:
    if schema.version > (known := len(names())):
        raise FileError(
            path,
            f"written by a newer release (format {schema.version}; this one knows {known});"
            " upgrade amicus-pipeline",
        )


def pending(handle: Handle) -> list[str]:
    """The statements that bring a file up to date. Run them in the transaction of a write."""
    schema = read_schema(handle.con)
    require_known(schema, handle.path)
    lost, present = lost_tables(schema), schema.tables | schema.indexes
    statements = [
        statement.text
        for statement in _statements()
        if (statement.version > schema.version or statement.table in lost)
        and statement.creates not in present
        and not (statement.creates and statement.table in schema.views)  # It cannot be indexed.
    ]
    if schema.version == 0 and _lacks_raw_signals(handle.con, schema):
        statements.insert(0, _ADD_RAW_SIGNALS)
    if new := list(enumerate(names(), start=1))[schema.version :]:
        rows = ", ".join(f"({version}, '{name}')" for version, name in new)
        record = f"INSERT INTO {OUR_MIGRATIONS} (version, name) VALUES {rows}"
        return [_CREATE_OUR_MIGRATIONS, *statements, record]
    return statements


def _lacks_raw_signals(con: sqlite3.Connection, schema: Schema) -> bool:
    # SQLite has no ADD COLUMN IF NOT EXISTS.
    return "partner_profile_cache" in schema.tables and all(
        name != "raw_signals_json"
        for _, name, *_ in con.execute("PRAGMA table_info(partner_profile_cache)").fetchall()
    )


@cache
def _statements() -> tuple[_Statement, ...]:
    def name_in(pattern: re.Pattern[str], text: str) -> str | None:
        return found[1] if (found := pattern.search(text)) else None

    return tuple(
        _Statement(text, version, name_in(_TABLE, text), name_in(_CREATES, text))
        for version, name in enumerate(names(), start=1)
        for text in _split(sql.read(f"migrations/{name}"))
    )


def _split(script: str) -> Iterator[str]:
    # executescript() would commit the caller's transaction, so statements run one by one.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
