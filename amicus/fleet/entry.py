"""What the manifest holds for one file. Workers fill it in, so no engine is imported."""

from dataclasses import dataclass
from typing import Literal

from amicus import limits
from amicus.errors import FileError, LockedError
from amicus.sqlite.fingerprint import fingerprint
from amicus.userfile.extract import FileState
from amicus.userfile.publish import Outcome

FOR_EVER = 2**62


@dataclass(slots=True)
class Entry:
    user_key: str
    path: bytes = b""
    identity: str = ""  # Stays the same when its folder is moved.
    status: Literal["user", "opted_out", "other_database", "unreadable"] = "unreadable"
    was_user: bool = False
    # What the file holds while it has this fingerprint.
    fingerprint: str | None = None
    state_json: str = ""
    size: int = 0  # Of its extracted rows.
    is_checked: bool = False  # For damage, by our last write.
    # How its results stand.
    changed_in: int = 0  # Its rows or the pipeline did. See `amicus.fleet.warehouse`.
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
