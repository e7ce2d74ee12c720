"""The rows that the pipeline keeps in a user.db: reading them, and writing what differs."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from amicus import times
from amicus.errors import FileError, InvalidInputError
from amicus.userfile.targets import Target

Rows = list[list[Any]]

_STAMP = "profile_note"  # Its name in `amicus_pipeline_state`.
_SET_STATE = "INSERT OR REPLACE INTO amicus_pipeline_state (name, value_json) VALUES (?, ?)"


class Choices(NamedTuple):
    """The person's settings. They outlast runs and `clear`."""

    app_compat: bool | None = None  # None until someone chooses.
    hidden: tuple[str, ...] = ()  # Sorted.
    shown: tuple[str, ...] = ()  # Optional sections that they turned on. Sorted.


class CacheRow(NamedTuple):
    profile_prose: str
    raw_signals_hash: str
    raw_signals_json: str
    generated_at: str

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self).encode()).hexdigest()[:32]

    def born(self) -> int | None:
        """`generated_at` as an epoch second, or None if it is not a time."""
        try:
            return int(times.parse(self.generated_at).timestamp())
        except InvalidInputError:
            return None


class Stored(NamedTuple):
    """All that the pipeline keeps in one file."""

    row: CacheRow | None
    cache_stamp: str | None  # JSON: how we made the row. See `amicus.profile.cache`.
    choices: Choices | None  # None if the file has no such row.
    rows: dict[str, Rows]  # By target. One that has no rows is absent.
    lacks_a_table: bool = False  # One of ours was dropped. Any write makes it again.

    def parsed_stamp(self) -> Any:
        try:
            return json.loads(self.cache_stamp or "null")
        except (ValueError, RecursionError):
            return None  # A garbled stamp vouches for nothing, and is replaced.

    def row_is_ours(self) -> bool:
        """Compare the row with the stamp, which stays when the app replaces our row."""
        match self.row, self.parsed_stamp():
            case CacheRow() as row, {"row": digest}:
                return bool(digest == row.digest())
            case CacheRow() as row, {"valid_from": int(stamped)}:  # Format 3 has no `row`.
                return (born := row.born()) is not None and born <= stamped
        return False

    def redacted(self) -> "Stored":
        """Keep only which of our rows are left to remove, for someone who has opted out."""
        is_ours = self.row and self.row_is_ours()
        row = CacheRow("", "", "", self.row.generated_at) if self.row and is_ours else None
        stamp = None if self.cache_stamp is None else ""
        blanks: dict[str, Rows] = {name: [[] for _ in rows] for name, rows in self.rows.items()}
        return Stored(row, stamp, self.choices, blanks)


def read_stored(
    con: sqlite3.Connection, path: str, tables: set[str], targets: Iterable[Target]
) -> Stored:
    """Read our rows, on a connection that gives text as bytes. A garbled one just differs."""
    row = _read_cache_row(con, path) if "partner_profile_cache" in tables else None
    state = {}
    if "amicus_pipeline_state" in tables:
        rows = con.execute("SELECT name, value_json FROM amicus_pipeline_state")
        state = {_plain(name): str(_plain(value)) for name, value in rows}
    by_target = {}
    for target in targets:
        if target.name in tables:
            columns = ", ".join(target.columns)
            rows = con.execute(f"SELECT {columns} FROM {target.name} ORDER BY {columns}")
            if found := [list(map(_plain, values)) for values in rows]:
                by_target[target.name] = found
    choices = _parse_choices(state["settings"], path) if "settings" in state else None
    return Stored(row, state.get(_STAMP), choices, by_target)


def write_stored(
    con: sqlite3.Connection, before: Stored, after: Stored, targets: Iterable[Target] = ()
) -> None:
    """Write what differs, in the caller's transaction. The file must hold `before`."""
    if after.row != before.row:
        if after.row:
            con.execute(
                f"INSERT INTO partner_profile_cache (id, {', '.join(CacheRow._fields)})"
                " VALUES (1, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET "
                + ", ".join(f"{name} = excluded.{name}" for name in CacheRow._fields),
                after.row,
            )
        else:
            con.execute("DELETE FROM partner_profile_cache")
    if after.cache_stamp != before.cache_stamp:
        if after.cache_stamp:
            con.execute(_SET_STATE, (_STAMP, after.cache_stamp))
        else:
            con.execute("DELETE FROM amicus_pipeline_state WHERE name = ?", (_STAMP,))
    if after.choices and after.choices != before.choices:
        con.execute(_SET_STATE, ("settings", json.dumps(after.choices._asdict())))
    for target in targets:
        old, new = before.rows.get(target.name, []), after.rows.get(target.name, [])
        if new != old:
            if old:
                con.execute(f"DELETE FROM {target.name}")
            _insert(con, target, new)


def delete_profile(con: sqlite3.Connection) -> None:
    """Delete the cached row, whoever wrote it, and all that was made from it."""
    con.execute("DELETE FROM partner_profile_cache")
    con.execute("DELETE FROM amicus_pipeline_state WHERE name = ?", (_STAMP,))
    delete_daily_prompt(con)


def delete_daily_prompt(con: sqlite3.Connection) -> None:
    """Delete the prompt that the app wrote from the profile. The app then makes another."""
    if con.execute("PRAGMA table_info(amicus_daily_prompt_cache)").fetchall():
        con.execute("DELETE FROM amicus_daily_prompt_cache")


@contextmanager
def text_as_bytes(con: sqlite3.Connection) -> Iterator[None]:
    """Fetch text as bytes, so that one cell of invalid UTF-8 does not fail a whole query."""
    con.text_factory = bytes
    try:
        yield
    finally:
        con.text_factory = str


def _insert(con: sqlite3.Connection, target: Target, rows: Rows) -> None:
    """Insert as many rows in one statement as SQLite takes."""
    at_once = con.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) // len(target.columns)
    marks = f"({', '.join('?' * len(target.columns))})"
    for start in range(0, len(rows), at_once):
        some = rows[start : start + at_once]
        con.execute(
            f"INSERT INTO {target.name} ({', '.join(target.columns)})"
            f" VALUES {', '.join([marks] * len(some))}",
            [cell for row in some for cell in row],
        )


def _read_cache_row(con: sqlite3.Connection, path: str) -> CacheRow | None:
    cursor = con.execute("SELECT * FROM partner_profile_cache")
    names = [column[0].lower() for column in cursor.description]
    for name in ("id", *CacheRow._fields):
        if name not in names and name != "raw_signals_json":  # A migration adds that one.
            raise FileError(path, f"table partner_profile_cache has no column {name}")
    for values in cursor.fetchall():
        row = {"raw_signals_json": "{}"} | dict(zip(names, map(_plain, values), strict=True))
        if row["id"] == 1:
            return CacheRow(*(str(row[name]) for name in CacheRow._fields))
    return None


def _parse_choices(text: str, path: str) -> Choices:
    try:
        value = {"shown": []} | json.loads(text)
    except (ValueError, TypeError, RecursionError):
        value = None
    match value:
        case {
            "app_compat": bool() | None as app_compat,
            "hidden": list(hidden),
            "shown": list(shown),
        } if all(isinstance(name, str) and name.isidentifier() for name in hidden + shown):
            return Choices(app_compat, tuple(sorted(hidden)), tuple(sorted(shown)))
    # Going on with defaults would send what the person chose to hide.
    raise FileError(
        path, "the row 'settings' in amicus_pipeline_state is damaged; delete it to start afresh"
    )


def _plain(cell: Any) -> Any:
    return cell.decode(errors="replace") if isinstance(cell, bytes) else cell
