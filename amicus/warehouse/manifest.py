"""What we know of each file of a source. It lets a run leave files unopened.

Workers fill in the entries, so no engine is imported.
"""

import os
from dataclasses import dataclass, fields
from typing import Any, Literal

from amicus import limits
from amicus.errors import FileError, LockedError
from amicus.sqlite.fingerprint import fingerprint
from amicus.userfile.extract import FileState
from amicus.userfile.publish import Outcome

_MOST_LOST = 0.10  # Of the fleet, between two runs.


@dataclass(slots=True)
class Entry:
    # What a scan sees.
    user_key: str
    path: str = ""  # With links resolved.
    identity: str = ""  # Stays the same when its folder is moved.
    file_size: int = 0
    modified: int = 0
    # What it is.
    status: Literal["user", "opted_out", "other_database", "unreadable"] = "unreadable"
    was_user: bool = False
    # What the file holds while it has this fingerprint.
    fingerprint: str | None = None
    state_json: str = ""
    size: int = 0  # Of its extracted rows.
    is_checked: bool = False  # For damage, by our last write.
    # How its results stand.
    changed_in: int = 0  # Its rows or the pipeline did. See `amicus.warehouse.store`.
    outdated_in: int = 0  # By that, or by the clock.
    valid_until: int = 0  # The epoch second up to which its rows and its file need no work.
    outcome: Outcome | Literal["failed", "locked"] = "stored"
    error: str | None = None
    # What the last run did.
    read: bool = False
    opened: bool = False
    written: str = ""  # Targets, between spaces.
    note: str | None = None  # For the operator.

    @property
    def state(self) -> FileState:
        return FileState.from_json(self.state_json)

    @property
    def can_be_written(self) -> bool:
        return self.status in ("user", "opted_out")

    def hold(self, state: FileState) -> None:
        self.status, self.was_user = "opted_out" if state.opted_out else "user", True
        self.state_json = state.to_json()

    def fail(self, error: FileError) -> None:
        self.outcome, self.error = "failed", error.cause
        if isinstance(error, LockedError):  # The wait is shared, so SQLite's own figure misleads.
            self.outcome = "locked"
            self.error = (
                f"locked by another program for more than {limits.LOCK_WAIT_SECONDS:g} seconds"
            )

    def vouches_for(self, path: str) -> bool:
        """Whether the file is as we last read it or left it."""
        is_known = self.status != "unreadable" and self.fingerprint is not None
        return is_known and self.fingerprint == fingerprint(path)


Manifest = dict[str, Entry]  # By `user_key`, in order.
COLUMNS: dict[str, Any] = {f.name: f.type if f.type in (int, bool) else str for f in fields(Entry)}
COLUMNS["path"] = bytes  # A name need not be UTF-8, and text in a table must.


def columns_of(manifest: Manifest) -> dict[str, list[Any]]:
    columns = {name: [getattr(entry, name) for entry in manifest.values()] for name in COLUMNS}
    return columns | {"path": list(map(os.fsencode, columns["path"]))}


def entry_of(row: dict[str, Any]) -> Entry:
    if row.keys() <= COLUMNS.keys():
        row["path"] = os.fsdecode(row["path"])
        return Entry(**row)
    # Of an earlier format, keep who was a user: that tells an unmounted source, and an opt-out.
    key, inode = row["user_key"], (row["fingerprint"] or "").partition(":")[0]
    identity = f"/{inode}/{key.rpartition('/')[2]}"
    return Entry(key, was_user=row["was_user"], identity=identity)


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
