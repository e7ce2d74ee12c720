"""Reading the rows of a file's source tables.

SQLite packs each column into a JSON array, which is several times faster than fetching rows.
Only a table that holds a bad row is read row by row. What could be past a limit is measured first.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from amicus import limits
from amicus.errors import FileError
from amicus.sqlite import migrations
from amicus.sqlite.connection import Connection
from amicus.userfile.sources import Column, Source

NO_TABLE = "no table"  # The digest of a source whose table the file lacks.

# The signals' JSON form, like the app's JavaScript, holds no larger integer exactly.
_MAX_INTEGER = 2**53 - 1
_SMALL_FILE_BYTES = 8 * 2**20  # The tables of such a file are read as quickly as they are measured.
_LONGEST_ARRAY = 1_000_000_000  # SQLite's own default. Our limits are checked apart from it.
_ROWS_AT_ONCE = 10_000
_VIEWS = "SELECT lower(name) FROM sqlite_master WHERE type = 'view'"


class BadRow(NamedTuple):
    table: str
    key: str
    reason: str


@dataclass(slots=True)
class SourceRows:
    """One person's rows, by the name of their source."""

    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)  # A JSON array a column.
    digests: dict[str, str] = field(default_factory=dict)
    bad_rows: list[BadRow] = field(default_factory=list)
    size: int = 0  # Of the arrays, in bytes.


def read_rows(
    connection: Connection, con: sqlite3.Connection, sources: Iterable[Source], tables: set[str]
) -> SourceRows:
    """Read `sources` in the caller's transaction, in which text comes as bytes.

    A source whose table is not among the file's `tables` is empty.
    """
    found, rows = SourceRows(), 0
    (pages,), (page_size,) = (con.execute(f"PRAGMA page_{n}").fetchone() for n in ("count", "size"))
    views = {name.decode(errors="replace") for (name,) in con.execute(_VIEWS)}

    def require_room(more_rows: int, more_bytes: int) -> None:
        if rows + more_rows > limits.ROWS_PER_FILE:
            raise _past_limit(connection, f"{limits.ROWS_PER_FILE:,} rows")
        if found.size + more_bytes > limits.EXTRACT_BYTES_PER_FILE:
            raise _past_limit(connection, f"{limits.EXTRACT_BYTES_PER_FILE // 2**20} MiB")

    for source in sources:
        count, packed, bad = 0, ("[]",) * len(source.columns), list[BadRow]()
        if source.table in tables:
            with _naming_missing_columns(connection, source):
                is_view, relation = source.table in views, source.relation(tables)
                relation = _numbered(con, source, relation) if is_view else relation
                if is_view or pages * page_size > _SMALL_FILE_BYTES:
                    require_room(*_measure(con, source, relation))
                count, packed, bad = _read(con, source, relation)
        digest, size = _digest(*packed, repr(bad))
        require_room(count, size)
        rows += count
        found.size += size
        found.digests[source.name] = NO_TABLE if _lacks_table(source, tables) else digest
        found.columns[source.name] = packed
        found.bad_rows += bad
    return found


@contextmanager
def longest_value(con: sqlite3.Connection, size: int) -> Iterator[None]:
    """Make SQLite refuse a longer value before it loads it, and refuse to build one."""
    before = con.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, size)
    try:
        yield
    finally:
        con.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, before)


@contextmanager
def _naming_missing_columns(connection: Connection, source: Source) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if (column := str(error).removeprefix("no such column: ")) == str(error):
            raise
        raise FileError(connection.path, f"table {source.table} has no column {column}") from None


def _lacks_table(source: Source, tables: set[str]) -> bool:
    # One that our migrations make counts as empty, so that our own write changes no digest.
    return source.table not in tables and source.table not in migrations.all_tables()


def _numbered(con: sqlite3.Connection, source: Source, relation: str) -> str:
    """A view has no rowid unless it names one, so its rows are numbered."""
    columns = con.execute(f"SELECT * FROM {source.table} LIMIT 0").description
    if any(name.lower() == "rowid" for name, *_ in columns):
        return relation
    names = sorted({*(column.name for column in source.columns), *source.key} - {"rowid"})
    cells = ", ".join(["row_number() OVER () AS rowid", *names])
    return f"(SELECT {cells} FROM {relation})"


def _measure(con: sqlite3.Connection, source: Source, relation: str) -> tuple[int, int]:
    """The number of rows, and the least bytes that they take. It holds one row at a time."""
    size = " + ".join(f"ifnull(length(CAST({c.name} AS BLOB)), 0)" for c in source.columns)
    query = f"SELECT count(*), total(size) FROM (SELECT {size} AS size FROM {relation} LIMIT ?)"
    with longest_value(con, limits.VALUE_BYTES):
        count, total = con.execute(query, (limits.ROWS_PER_FILE + 1,)).fetchone()
    return count, int(total)


def _read(
    con: sqlite3.Connection, source: Source, relation: str
) -> tuple[int, tuple[str, ...], list[BadRow]]:
    """The number of rows, the columns of the good ones, and the bad ones."""
    try:
        with longest_value(con, _LONGEST_ARRAY):
            count, bad, *arrays = con.execute(_packing_query(source, relation)).fetchone()
        if not bad:
            # Each array's bytes are freed as it is decoded.
            return count, tuple(arrays.pop(0).decode() for _ in source.columns), []
        arrays.clear()
    except sqlite3.OperationalError as error:
        if "BLOB" not in str(error) and "JSON" not in str(error):
            raise
    except UnicodeDecodeError:
        arrays.clear()
    return _read_each_row(con, source, relation)


def _read_each_row(
    con: sqlite3.Connection, source: Source, relation: str
) -> tuple[int, tuple[str, ...], list[BadRow]]:
    cells = [f"{column.name}, {_has_its_type(column)}" for column in source.columns]
    key = " || ' ' || ".join(f"coalesce(CAST({name} AS TEXT), 'NULL')" for name in source.key)
    cursor = con.execute(f"SELECT {', '.join([key, *cells])} FROM {relation}")
    pieces: list[list[str]] = [[] for _ in source.columns]  # Of each column's array.
    count, bad = 0, []
    while rows := cursor.fetchmany(_ROWS_AT_ONCE):
        count += len(rows)
        good = []
        for row_key, *row in rows:
            try:
                good.append(list(map(_value, source.columns, row[::2], row[1::2])))
            except ValueError as error:
                name = row_key[:200].decode(errors="backslashreplace")
                reason = source.bad_row_reason or str(error)
                bad.append(BadRow(source.table, name, reason))
        for column, values in zip(pieces, zip(*good, strict=True), strict=False):
            column.append(json.dumps(values, ensure_ascii=False)[1:-1])
    return count, tuple(f"[{', '.join(column)}]" for column in pieces), bad


def _value(column: Column, cell: bytes | int | None, has_its_type: int) -> str | int | None:
    if not has_its_type:
        wanted = "text" if column.type == "text" else "an integer"
        raise ValueError(f"{column.name} is not {wanted}")
    try:
        return cell.decode() if isinstance(cell, bytes) else cell
    except UnicodeDecodeError:
        raise ValueError(f"{column.name} is not valid UTF-8") from None


@cache
def _packing_query(source: Source, relation: str) -> str:
    good = " AND ".join(map(_has_its_type, source.columns))
    arrays = ", ".join(f"json_group_array({column.name})" for column in source.columns)
    bad = f"count(*) FILTER (WHERE ({good}) IS NOT TRUE)"
    return f"SELECT count(*), {bad}, {arrays} FROM {relation}"


def _has_its_type(column: Column) -> str:
    name = column.name
    if column.type == "integer":
        test = f"typeof({name}) = 'integer' AND {name} BETWEEN -{_MAX_INTEGER} AND {_MAX_INTEGER}"
    else:
        test = f"{name} >= '' AND {name} < x''"  # Numbers sort before all text, and blobs after.
    return f"({name} IS NULL OR {test})" if column.nullable else f"({test})"


def _digest(*texts: str) -> tuple[str, int]:
    """The digest of the texts, and their size in bytes."""
    digest, size = hashlib.sha256(), 0
    for content in map(str.encode, texts):
        digest.update(content)
        size += len(content)
    return digest.hexdigest()[:16], size


def _past_limit(connection: Connection, limit: str) -> FileError:
    return FileError(connection.path, f"has more than {limit} to read, the limit for one file")
