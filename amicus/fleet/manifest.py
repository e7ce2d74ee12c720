"""What we know of each file of a source. It lets a run leave files unopened."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Self

import polars as pl

from amicus.fleet.entry import Entry
from amicus.fleet.warehouse import MANIFEST, Warehouse
from amicus.userfile.publish import Outcome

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


@dataclass(frozen=True)
class Summary:
    """Where the last run left the files, by `user_key`."""

    users: int
    read: int
    opened: int
    written: dict[str, list[str]]  # With the targets.
    unreadable: dict[str, str]  # With the cause.
    unwritable: dict[str, str]
    deferred: dict[str, Outcome]
    for_another_time: list[str]  # Left as they are, since the run was a look at another time.
    opted_out: list[str]
    cleared: list[str]  # Those of them from whose files our rows were just removed.
    other_databases: list[str]
    notes: dict[str, str]
    shrank_from: int | None  # How many users there were, if many have gone.

    @classmethod
    def of(cls, warehouse: Warehouse) -> Self:
        entries = load(warehouse).values()

        def where(holds: Callable[[Entry], object]) -> Manifest:
            return {entry.user_key: entry for entry in entries if holds(entry)}

        failed, others = where(lambda e: e.error), where(lambda e: e.status == "other_database")
        users, before = len(entries) - len(others), warehouse.ledger.users_before
        written = where(lambda e: e.written)
        return cls(
            users=users,
            read=len(where(lambda e: e.read)),
            opened=len(where(lambda e: e.opened)),
            written={k: e.written.split() for k, e in written.items() if e.status == "user"},
            unreadable={k: str(e.error) for k, e in failed.items() if not e.can_be_written},
            unwritable={k: str(e.error) for k, e in failed.items() if e.can_be_written},
            deferred={e.user_key: e.outcome for e in entries if e.outcome in ("in_use", "changed")},
            for_another_time=list(where(lambda e: e.outcome == "other_time")),
            opted_out=list(
                where(lambda e: e.status == "opted_out" and not (e.error or e.is_deferred))
            ),
            cleared=[key for key, entry in written.items() if entry.status == "opted_out"],
            other_databases=list(others),
            notes={k: str(e.note) for k, e in where(lambda e: e.note).items()},
            shrank_from=before if users < before * (1 - _MOST_LOST) else None,
        )

    @property
    def failed(self) -> dict[str, str]:
        return dict(sorted((self.unreadable | self.unwritable).items()))

    @property
    def has_only_failures(self) -> bool:
        return 0 < self.users == len(self.failed)

    def unchanged(self, written: int) -> int:
        return self.users - written - len(self.failed) - len(self.deferred) - len(self.opted_out)
