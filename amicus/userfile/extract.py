"""One file's source tables, read in one transaction.

SQLite packs each column into a JSON array, which is several times faster than fetching rows.
Only a table that holds a bad row is read row by row.
"""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from amicus import limits
from amicus.errors import FileError
from amicus.sqlite.connection import Connection
from amicus.userfile.consent import Consent, is_opted_out, read_consent
from amicus.userfile.sources import SOURCES, Column, Source
from amicus.userfile.stored import Stored, read_stored, text_as_bytes

# The signals' JSON form, like the app's JavaScript, holds no larger integer exactly.
_MAX_INTEGER = 2**53 - 1
_LARGE_PAGES = 2_000


class BadRow(NamedTuple):
    table: str
    key: str
    reason: str


@dataclass(frozen=True, slots=True)
class Snapshot:
    consent: Consent
    opted_out: bool  # None of their history was read.
    stored: Stored
    columns: dict[str, tuple[str, ...]]  # By source: one JSON array a column.
    digests: dict[str, str]  # By source.
    bad_rows: list[BadRow]
    size: int


class Extracted(NamedTuple):
    user_key: str
    snapshot: Snapshot
    fingerprint: str | None = None  # Taken before the snapshot.


def extract(
    connection: Connection,
    *,
    require_opt_in: bool = False,
    sources: Callable[[Stored], Container[str]] | None = None,
    with_copies: bool = True,
) -> Snapshot:
    """Read what we stored earlier, and the sources: all, or those that `sources` then names.

    A missing table is an empty source.
    """
    columns: dict[str, tuple[str, ...]] = {}
    digests: dict[str, str] = {}
    bad_rows: list[BadRow] = []
    rows = size = 0
    with connection.read() as con:
        tables = connection.require_user_file()
        lacks_a_table = with_copies and connection.has_lost_tables(tables)
        with text_as_bytes(con):
            consent = read_consent(con, connection.path, tables)
            opted_out = is_opted_out(consent, require_opt_in)
            stored = read_stored(con, connection.path, tables, with_copies or opted_out)
            if opted_out:
                return Snapshot(consent, True, stored.redacted(), {}, {}, [], 0)
            wanted = sources(stored) if sources else None
            is_large = con.execute("PRAGMA page_count").fetchone()[0] > _LARGE_PAGES
            for source in SOURCES:
                if wanted is not None and source.name not in wanted:
                    continue
                packed, bad = ("[]",) * len(source.columns), list[BadRow]()
                if source.table in tables:
                    room = limits.ROWS_PER_FILE - rows
                    count, packed, bad = _read(connection, con, source, room, is_large)
                    rows += count
                content = ("".join(packed) + repr(bad)).encode()
                if (size := size + len(content)) > limits.EXTRACT_BYTES_PER_FILE:
                    raise _too_large(connection)
                digests[source.name] = hashlib.sha256(content).hexdigest()[:16]
                columns[source.name] = packed
                bad_rows += bad
    stored = stored._replace(lacks_a_table=lacks_a_table)
    return Snapshot(consent, False, stored, columns, digests, bad_rows, size)


def extract_stored(connection: Connection) -> Stored:
    """The stored profile and choices alone."""
    with connection.read() as con:
        tables = connection.require_user_file()
        with text_as_bytes(con):
            return read_stored(con, connection.path, tables, with_copies=False)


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
