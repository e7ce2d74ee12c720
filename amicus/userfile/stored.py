"""The rows that the pipeline keeps in a user.db: reading them, and writing what differs."""

import json
import sqlite3
from typing import Any, NamedTuple, Self

from amicus.errors import FileError

MONTH_COLUMNS = (
    "month",
    "query_count",
    "active_days",
    "peak_day_queries",
    "user_messages",
    "assistant_messages",
    "threads_started",
)
Month = tuple[str | int, ...]


class Settings(NamedTuple):
    """The person's choices. They outlast runs and `clear`."""

    app_compat: bool = False
    hidden: tuple[str, ...] = ()  # Sorted.


class CacheRow(NamedTuple):
    profile_prose: str
    raw_signals_hash: str
    raw_signals_json: str
    generated_at: str


class Stored(NamedTuple):
    row: CacheRow | None = None
    note: str | None = None
    settings: Settings = Settings()
    months: tuple[Month, ...] = ()

    def to_json(self) -> str:
        return json.dumps(self)

    @classmethod
    def from_json(cls, text: str) -> Self:
        row, note, (app_compat, hidden), months = json.loads(text)
        settings = Settings(app_compat, tuple(hidden))
        return cls(row and CacheRow(*row), note, settings, tuple(map(tuple, months)))


def read_stored(
    con: sqlite3.Connection, path: str, tables: set[str], *, with_months: bool
) -> Stored:
    """Needs a connection that gives text as bytes. A garbled row just differs from ours."""
    row, state, months = None, {}, []
    if "partner_profile_cache" in tables:
        row = _read_cache_row(con, path)
    if "amicus_pipeline_state" in tables:
        rows = con.execute("SELECT name, value_json FROM amicus_pipeline_state")
        state = {_plain(name): str(_plain(value)) for name, value in rows}
    if with_months and "amicus_usage_monthly" in tables:
        query = f"SELECT {', '.join(MONTH_COLUMNS)} FROM amicus_usage_monthly ORDER BY month"
        months = [tuple(map(_plain, month)) for month in con.execute(query)]
    settings = _parse_settings(state["settings"], path) if "settings" in state else Settings()
    return Stored(row, state.get("profile_note"), settings, tuple(months))


def write_stored(con: sqlite3.Connection, before: Stored, after: Stored, *, force: bool) -> None:
    if after.row and (force or after.row != before.row):
        con.execute(
            f"INSERT INTO partner_profile_cache (id, {', '.join(CacheRow._fields)})"
            " VALUES (1, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET "
            + ", ".join(f"{name} = excluded.{name}" for name in CacheRow._fields),
            after.row,
        )
    set_state = "INSERT OR REPLACE INTO amicus_pipeline_state (name, value_json) VALUES (?, ?)"
    if after.note != before.note:
        con.execute(set_state, ("profile_note", after.note))
    if after.settings != before.settings:
        con.execute(set_state, ("settings", json.dumps(after.settings._asdict())))
    if after.months != before.months:
        con.execute("DELETE FROM amicus_usage_monthly")
        con.executemany(
            f"INSERT INTO amicus_usage_monthly ({', '.join(MONTH_COLUMNS)})"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            after.months,
        )


def delete_profile(con: sqlite3.Connection) -> None:
    con.execute("DELETE FROM partner_profile_cache")
    con.execute("DELETE FROM amicus_pipeline_state WHERE name = 'profile_note'")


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


def _parse_settings(text: str, path: str) -> Settings:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    match value:
        case {"app_compat": bool(app_compat), "hidden": list(hidden)} if all(
            isinstance(name, str) and name.isidentifier() for name in hidden
        ):
            return Settings(app_compat, tuple(sorted(hidden)))
    # Going on with defaults would send what the person chose to hide.
    raise FileError(
        path, "the row 'settings' in amicus_pipeline_state is damaged; delete it to start afresh"
    )


def _plain(cell: Any) -> Any:
    return cell.decode(errors="replace") if isinstance(cell, bytes) else cell
