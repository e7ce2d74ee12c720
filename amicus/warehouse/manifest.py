"""What we remember of each file of a source, and what the last run did with it.

Workers make these values, so no engine is imported.
"""

from typing import Literal, NamedTuple

from amicus.userfile.parts import Parts
from amicus.userfile.publish import Outcome

# `not_computed`: an extension failed on their rows.
Status = Literal["user", "opted_out", "other_database", "unreadable", "not_computed"]


class Identity(NamedTuple):
    """What may tell whose file it is. See `amicus.warehouse.people`."""

    path: str = ""  # With links resolved.
    inode: int = 0
    created: str = ""  # `TABLE TIME` of its first migration.


class Known(NamedTuple):
    """What we remember of one file. It lets a run leave the file unopened."""

    status: Status
    was_user: bool  # It is or has been a user.db, so its loss counts.
    identity: Identity = Identity()
    fingerprint: str | None = None  # While the file has it, the next four hold.
    digest: str = ""  # Of the consent and the rows that we read.
    size: int = 0  # Of those rows, in bytes.
    hides_sections: bool = False
    has_turned_off: bool = False  # Amicus. Never to have consented is not that.
    changed_in: int = 0  # The warehouse's revision in which its rows or the pipeline changed.
    outdated_in: int = 0  # The same, or a later one in which the clock outdated its results.
    valid_until: int | None = None  # The epoch second until which it needs no work, once written.

    @property
    def can_be_written(self) -> bool:
        return self.status in ("user", "opted_out")

    def is_unchanged(self, parts: Parts) -> bool:
        """Whether the file is as we last read it or left it."""
        return self.fingerprint is not None and self.fingerprint == parts.fingerprint

    def is_due(self, as_of: int) -> bool:
        """Whether its results are unwritten, or the clock may have changed them."""
        return self.valid_until is None or self.valid_until <= as_of


class Visit(NamedTuple):
    """What a run did with one file."""

    was_read: bool = False
    was_opened: bool = False
    written: str = ""  # Targets, between spaces.
    outcome: Outcome | Literal["failed", "locked"] = "stored"
    error: str | None = None
    note: str | None = None  # For the operator.


Manifest = dict[str, Known]  # By `user_key`, in order.
Visits = dict[str, Visit]  # By `user_key`. A file that the run left alone has none.
