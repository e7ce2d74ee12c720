"""Reading the rows of a file's source tables.

SQLite packs each column into a JSON array, which is several times faster than fetching rows.
One statement packs all the tables of a small file. Only a table that holds a bad row is read row by
row. What could be past a limit is measured first.
"""

import hashlib
import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from amicus import limits
from amicus.errors import FileError
from amicus.sqlite import failures, migrations
from amicus.sqlite.handle import Handle
from amicus.sqlite.schema import Schema
from amicus.userfile.sources import Column, Source

NO_TABLE = "no table"  # The digest of a source whose table the file lacks.

# The signals' JSON form, like the app's JavaScript, holds no larger integer exactly.
_MAX_INTEGER = 2**53 - 1
_SMALL_FILE_BYTES = 8 * 2**20  # The tables of such a file are read as quickly as they are measured.
_LONGEST_ARRAY = 1_000_000_000  # SQLite's own default. Our limits are checked apart from it.
_ROWS_AT_ONCE = 10_000
# By a column's type, and whether it may be null: a sign that its array may hold a value of another
# type. Only then is SQLite asked, since it is slow to prepare those tests for each file.
_DOUBTFUL = {
    ("text", False): re.compile(r',[^" ]'),
    ("text", True): re.compile(r',[^" n]'),
    ("integer", False): re.compile(r",(?![0-9]{1,15}+[,\]])"),
    ("integer", True): re.compile(r",(?![0-9]{1,15}+[,\]]|null)"),
}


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


class _Table(NamedTuple):
    """What was read of one source."""

    row_count: int  # With the bad ones.
    columns: tuple[str, ...]  # A JSON array each, of the good rows.
    bad_rows: list[BadRow]


def read_rows(handle: Handle, sources: Sequence[Source], schema: Schema) -> SourceRows:
    """Read `sources` in the caller's transaction, in which text comes as bytes.

    A source whose table the file lacks is empty.
    """
    con, found, rows = handle.con, SourceRows(), 0

    def require_room(more_rows: int, more_bytes: int) -> None:
        if rows + more_rows > limits.ROWS_PER_FILE:
            raise _past_limit(handle.path, f"{limits.ROWS_PER_FILE:,} rows")
        if found.size + more_bytes > limits.EXTRACT_BYTES_PER_FILE:
            raise _past_limit(handle.path, f"{limits.EXTRACT_BYTES_PER_FILE // 2**20} MiB")

    def read_alone(source: Source) -> _Table:
        if source.table not in schema.tables:
            return _Table(0, ("[]",) * len(source.columns), [])
        with _naming_missing_columns(handle.path, source):
            relation = _numbered(con, source) if source.table in schema.views else source.relation
            require_room(*_measure(con, source, relation))
            packed = _pack(con, ((source, relation),))
            return packed.get(source) or _read_each_row(con, source, relation)

    plain = schema.tables - schema.views
    together = tuple((source, source.relation) for source in sources if source.table in plain)
    packed = _pack(con, together) if together and _file_size(handle) <= _SMALL_FILE_BYTES else {}
    for source in sources:
        count, columns, bad = packed.get(source) or read_alone(source)
        digest, size = _digest(*columns, repr(bad))
        require_room(count, size)
        rows += count
        found.size += size
        found.digests[source.name] = NO_TABLE if _lacks_table(source, schema.tables) else digest
        found.columns[source.name] = columns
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
def _naming_missing_columns(path: str, source: Source) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if (column := str(error).removeprefix("no such column: ")) == str(error):
            raise
        raise FileError(path, f"table {source.table} has no column {column}") from None


def _file_size(handle: Handle) -> int:
    if handle.at_rest:
        return handle.found.file.st_size
    (pages,) = handle.con.execute("PRAGMA page_count").fetchone()
    (page_size,) = handle.con.execute("PRAGMA page_size").fetchone()
    return int(pages * page_size)


def _lacks_table(source: Source, tables: set[str]) -> bool:
    # One that our migrations make counts as empty, so that our own write changes no digest.
    return source.table not in tables and source.table not in migrations.all_tables()


def _numbered(con: sqlite3.Connection, source: Source) -> str:
    """A view has no rowid unless it names one, so its rows are numbered."""
    columns = con.execute(f"SELECT * FROM {source.table} LIMIT 0").description
    if any(name.lower() == "rowid" for name, *_ in columns):
        return source.relation
    names = sorted({*(column.name for column in source.columns), *source.key} - {"rowid"})
    cells = ", ".join(["row_number() OVER () AS rowid", *names])
    return f"(SELECT {cells} FROM {source.relation})"


def _measure(con: sqlite3.Connection, source: Source, relation: str) -> tuple[int, int]:
    """The number of rows, and the least bytes that they take. It holds one row at a time."""
    size = " + ".join(f"ifnull(length(CAST({c.name} AS BLOB)), 0)" for c in source.columns)
    query = f"SELECT count(*), total(size) FROM (SELECT {size} AS size FROM {relation} LIMIT ?)"
    with longest_value(con, limits.VALUE_BYTES):
        count, total = con.execute(query, (limits.ROWS_PER_FILE + 1,)).fetchone()
    return count, int(total)


def _pack(
    con: sqlite3.Connection, relations: tuple[tuple[Source, str], ...]
) -> dict[Source, _Table]:
    """Pack sources in one statement. Leave out any that has a bad row, or that an error hides."""
    packed = {}
    try:
        with longest_value(con, _LONGEST_ARRAY):
            for place, count, blobs, *arrays in con.execute(_packing_query(relations)):
                source, relation = relations[place]
                # Each array's bytes are freed as it is decoded.
                columns = tuple([arrays.pop(0).decode() for _ in source.columns])
                if not (blobs or (count and _has_a_wrong_type(con, source, relation, columns))):
                    packed[source] = _Table(count, columns, [])
    except UnicodeDecodeError:
        pass  # Reading row by row names that row.
    except sqlite3.OperationalError as error:
        # The same goes for a blob that JSON cannot hold, and for a missing column.
        if failures.code(error) != sqlite3.SQLITE_ERROR:
            raise
    return packed


def _has_a_wrong_type(
    con: sqlite3.Connection, source: Source, relation: str, arrays: tuple[str, ...]
) -> bool:
    tests = " AND ".join(
        _has_its_type(column)
        for column, array in zip(source.columns, arrays, strict=True)
        if _DOUBTFUL[column.type, column.nullable].search(array.replace("[", ",", 1))
    )
    if not tests:
        return False
    query = f"SELECT count(*) FILTER (WHERE ({tests}) IS NOT TRUE) FROM {relation}"
    return bool(con.execute(query).fetchone()[0])


def _read_each_row(con: sqlite3.Connection, source: Source, relation: str) -> _Table:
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
    return _Table(count, tuple(f"[{', '.join(column)}]" for column in pieces), bad)


def _value(column: Column, cell: bytes | int | None, has_its_type: int) -> str | int | None:
    if not has_its_type:
        wanted = "text" if column.type == "text" else "an integer"
        raise ValueError(f"{column.name} is not {wanted}")
    try:
        return cell.decode() if isinstance(cell, bytes) else cell
    except UnicodeDecodeError:
        raise ValueError(f"{column.name} is not valid UTF-8") from None


@lru_cache
def _packing_query(relations: tuple[tuple[Source, str], ...]) -> str:
    """A row for each source: its place, its counts of rows and of blobs, and its arrays."""
    width = max(len(source.columns) for source, _ in relations)
    selects = []
    for place, (source, relation) in enumerate(relations):
        # From version 3.45, SQLite takes some blobs for JSON, so an array would not show them.
        has_a_blob = " OR ".join(f"{column.name} >= x''" for column in source.columns)
        blobs = f"count(*) FILTER (WHERE {has_a_blob})"
        arrays = [f"json_group_array({column.name})" for column in source.columns]
        arrays += ["NULL"] * (width - len(arrays))
        selects.append(f"SELECT {place}, count(*), {blobs}, {', '.join(arrays)} FROM {relation}")
    return "\nUNION ALL ".join(selects)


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


def _past_limit(path: str, limit: str) -> FileError:
    return FileError(path, f"has more than {limit} to read, the limit for one file")
