"""What we know of each file of a source. It lets a run leave files unopened."""

from dataclasses import fields
from operator import attrgetter

import polars as pl

from amicus.fleet.entry import Entry

Manifest = dict[str, Entry]  # By `user_key`, in order.

_TYPES: dict[object, type[pl.DataType]] = {int: pl.Int64, bool: pl.Boolean, bytes: pl.Binary}
_COLUMNS = {field.name: _TYPES.get(field.type, pl.String) for field in fields(Entry)}
_MOST_LOST = 0.10  # Of the fleet, between two runs.


def to_table(manifest: Manifest) -> pl.LazyFrame:
    entries = manifest.values()
    return pl.LazyFrame({name: list(map(attrgetter(name), entries)) for name in _COLUMNS}, _COLUMNS)


def from_table(rows: pl.DataFrame) -> Manifest:
    if rows.columns == list(_COLUMNS):
        return {row[0]: Entry(*row) for row in rows.iter_rows()}
    # Of an earlier format, keep who was a user: it tells an unmounted source, and an opt-out.
    manifest = {}
    for row in rows.iter_rows(named=True):
        key, inode = row["user_key"], (row["fingerprint"] or "").partition(":")[0]
        identity = row.get("identity", f"/{inode}/{key.rpartition('/')[2]}")
        manifest[key] = Entry(key, was_user=row["was_user"], identity=identity)
    return manifest


class Summary:
    """Where the last run left the files, by `user_key`."""

    def __init__(self, manifest: Manifest, users_before: int) -> None:
        files = manifest.values()
        off = [e for e in files if e.status == "opted_out"]
        self.other_databases = [e.user_key for e in files if e.status == "other_database"]
        self.users = len(files) - len(self.other_databases)
        self.read, self.opened = sum(e.read for e in files), sum(e.opened for e in files)
        self.written = {
            e.user_key: e.written.split() for e in files if e.written and e.status == "user"
        }
        self.notes = {e.user_key: e.note for e in files if e.note}
        self.failed = {e.user_key: e.error for e in files if e.error}
        self.unreadable = {e.user_key: e.error for e in files if e.error and not e.can_be_written}
        self.unwritable = {e.user_key: e.error for e in files if e.error and e.can_be_written}
        self.deferred = {e.user_key: e.outcome for e in files if e.outcome in ("in_use", "changed")}
        self.for_another_time = [e.user_key for e in files if e.outcome == "other_time"]
        self.opted_out = [e.user_key for e in off if not (e.error or e.user_key in self.deferred)]
        self.cleared = [e.user_key for e in off if e.written]  # Our rows were just removed.
        self.shrank_from = users_before if self.users < users_before * (1 - _MOST_LOST) else None
        self.has_only_failures = 0 < len(self.failed) == self.users - len(self.opted_out)

    def unchanged(self, written: int) -> int:
        return self.users - written - len(self.failed) - len(self.deferred) - len(self.opted_out)
