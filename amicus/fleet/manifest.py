"""What we know of each file of a source. It lets a run leave files unopened."""

from dataclasses import fields
from operator import attrgetter
from typing import Any

import polars as pl

from amicus.fleet.entry import Entry
from amicus.fleet.warehouse import MANIFEST, Warehouse

Manifest = dict[str, Entry]  # By `user_key`.

_TYPES: dict[object, type[pl.DataType]] = {int: pl.Int64, bool: pl.Boolean, bytes: pl.Binary}
_COLUMNS = {field.name: _TYPES.get(field.type, pl.String) for field in fields(Entry)}
_MOST_LOST = 0.10  # Of the fleet, between two runs.


def load(warehouse: Warehouse) -> Manifest:
    """Read the manifest. It is empty if it is missing or damaged."""
    if not warehouse.has(MANIFEST):
        return {}
    rows = warehouse.scan(MANIFEST).collect()
    if rows.columns != list(_COLUMNS):
        return _of_an_earlier_format(rows)
    return {entry.user_key: entry for entry in map(Entry, *(column.to_list() for column in rows))}


def save(warehouse: Warehouse, manifest: Manifest) -> None:
    entries = [manifest[key] for key in sorted(manifest)]
    columns = {name: list(map(attrgetter(name), entries)) for name in _COLUMNS}
    warehouse.store(MANIFEST, pl.LazyFrame(columns, _COLUMNS))


def _of_an_earlier_format(rows: pl.DataFrame) -> Manifest:
    """Keep who was a user, so that an unmounted source and an opt-out are still noticed."""
    manifest = {}
    for row in rows.iter_rows(named=True):
        key, inode = row["user_key"], (row["fingerprint"] or "").partition(":")[0]
        identity = row.get("identity", f"/{inode}/{key.rpartition('/')[2]}")
        manifest[key] = Entry(key, was_user=row["was_user"], identity=identity)
    return manifest


class Summary:
    """Where the last run left the files, by `user_key`."""

    def __init__(self, warehouse: Warehouse) -> None:
        files = warehouse.scan(MANIFEST).drop("state_json").collect()
        status, outcome, error = map(pl.col, ("status", "outcome", "error"))

        def of(column: str, *conditions: pl.Expr) -> dict[str, Any]:
            found = files.filter(*conditions, pl.col(column).cast(str) != "")
            return dict(found.select(key="user_key", value=column).iter_rows())

        is_writable, is_deferred = (
            status.is_in(["user", "opted_out"]),
            outcome.is_in(["in_use", "changed"]),
        )
        self.other_databases = list(of("status", status == "other_database"))
        self.users = files.height - len(self.other_databases)
        self.read, self.opened = files.select(pl.sum("read", "opened")).row(0)
        self.written = {key: t.split() for key, t in of("written", status == "user").items()}
        self.failed, self.notes = of("error"), of("note")  # With the cause, or the note.
        self.unreadable, self.unwritable = of("error", ~is_writable), of("error", is_writable)
        self.deferred = of("outcome", is_deferred)
        self.for_another_time = list(of("outcome", outcome == "other_time"))
        self.opted_out = list(of("status", status == "opted_out", error.is_null(), ~is_deferred))
        self.cleared = list(of("written", status == "opted_out"))  # Our rows were just removed.
        before = warehouse.ledger.users_before
        self.shrank_from = before if self.users < before * (1 - _MOST_LOST) else None
        self.has_only_failures = 0 < len(self.failed) == self.users - len(self.opted_out)

    def unchanged(self, written: int) -> int:
        return self.users - written - len(self.failed) - len(self.deferred) - len(self.opted_out)
