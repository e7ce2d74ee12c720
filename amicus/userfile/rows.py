"""Reading the rows of a file's source tables.

SQLite packs each column into a JSON array, which is several times faster than fetching rows.
Only a table that holds a bad row is read row by row.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from amicus import limits
from amicus.errors import FileError
from amicus.sqlite.connection import Connection
from amicus.userfile.sources import Column, Source

# The signals' JSON form, like the app's JavaScript, holds no larger integer exactly.
_MAX_INTEGER = 2**53 - 1
_LARGE_PAGES = 2_000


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
    is_large = con.execute("PRAGMA page_count").fetchone()[0] > _LARGE_PAGES
    for source in sources:
        packed, bad = ("[]",) * len(source.columns), list[BadRow]()
        if source.table in tables:
            room = limits.ROWS_PER_FILE - rows
            count, packed, bad = _read(connection, con, source, room, is_large)
            rows += count
        content = ("".join(packed) + repr(bad)).encode()
        found.size += len(content)
        if found.size > limits.EXTRACT_BYTES_PER_FILE:
            raise _too_large(connection)
        found.digests[source.name] = hashlib.sha256(content).hexdigest()[:16]
        found.columns[source.name] = packed
        found.bad_rows += bad
    return found


def _read(
    connection: Connection, con: sqlite3.Connection, source: Source, max_rows: int, is_large: bool
) -> tuple[int, tuple[str, ...], list[BadRow]]:
    try:
        # Counting first makes a refusal quick. A small file is read as quickly as it is counted.
        count = _count(con, source, max_rows + 1) if is_large else 0
        if count <= max_rows:
            count, packed = _read_packed(con, source, max_rows + 1)
    except sqlite3.DataError:
        raise _too_large(connection) from None
    except sqlite3.OperationalError as error:
        if (column := str(error).removeprefix("no such column: ")) == str(error):
            raise
        raise FileError(connection.path, f"table {source.table} has no column {column}") from None
    if count > max_rows:
        cause = f"has more than {limits.ROWS_PER_FILE:,} rows to read, the limit for one file"
        raise FileError(connection.path, cause)
    return (count, *_read_each_row(con, source)) if packed is None else (count, packed, [])


def _read_packed(
    con: sqlite3.Connection, source: Source, limit: int
) -> tuple[int, tuple[str, ...] | None]:
    """The number of rows, and the columns unless some row is bad."""
    try:
        count, bad, *arrays = con.execute(_packing_query(source)).fetchone()
    except sqlite3.OperationalError as error:
        if "BLOB" not in str(error) and "JSON" not in str(error):
            raise
        return _count(con, source, limit), None
    try:
        return count, None if bad else tuple(map(bytes.decode, arrays))
    except UnicodeDecodeError:
        return count, None


def _count(con: sqlite3.Connection, source: Source, limit: int) -> int:
    query = f"SELECT count(*) FROM ({_select(source, '1')} LIMIT ?)"
    return int(con.execute(query, (limit,)).fetchone()[0])


def _read_each_row(con: sqlite3.Connection, source: Source) -> tuple[tuple[str, ...], list[BadRow]]:
    cells = [f"{column.name}, {_has_its_type(column)}" for column in source.columns]
    key = " || ' ' || ".join(f"coalesce(CAST({name} AS TEXT), 'NULL')" for name in source.key)
    good: list[list[object]] = [[] for _ in source.columns]
    bad = []
    for row_key, *row in con.execute(_select(source, ", ".join([key, *cells]))):
        try:
            values = list(map(_value, source.columns, row[::2], row[1::2]))
        except ValueError as error:
            name = row_key[:200].decode(errors="backslashreplace")
            reason = "its citations cannot be read" if source.query else str(error)
            bad.append(BadRow(source.table, name, reason))
        else:
            for array, value in zip(good, values, strict=True):
                array.append(value)
    return tuple(json.dumps(array, ensure_ascii=False) for array in good), bad


def _value(column: Column, cell: bytes | int | None, has_its_type: int) -> str | int | None:
    if not has_its_type:
        wanted = "text" if column.type == "text" else "an integer"
        raise ValueError(f"{column.name} is not {wanted}")
    try:
        return cell.decode() if isinstance(cell, bytes) else cell
    except UnicodeDecodeError:
        raise ValueError(f"{column.name} is not valid UTF-8") from None


@cache
def _packing_query(source: Source) -> str:
    good = " AND ".join(map(_has_its_type, source.columns))
    arrays = ", ".join(f"json_group_array({column.name})" for column in source.columns)
    return _select(source, f"count(*), count(*) FILTER (WHERE ({good}) IS NOT TRUE), {arrays}")


def _select(source: Source, columns: str) -> str:
    relation = f"({source.query})" if source.query else source.table
    return f"SELECT {columns} FROM {relation} WHERE {source.where}"


def _has_its_type(column: Column) -> str:
    name = column.name
    if column.type == "integer":
        test = f"typeof({name}) = 'integer' AND {name} BETWEEN -{_MAX_INTEGER} AND {_MAX_INTEGER}"
    else:
        test = f"{name} >= '' AND {name} < x''"  # Numbers sort before all text, and blobs after.
    return f"({name} IS NULL OR {test})" if column.nullable else f"({test})"


def _too_large(connection: Connection) -> FileError:
    megabytes = limits.EXTRACT_BYTES_PER_FILE // 2**20
    return FileError(
        connection.path, f"has more than {megabytes} MiB to read, the limit for one file"
    )
