"""What the manifest holds for one file. Workers fill it in, so no engine is imported."""

import json
import os
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Self

from amicus import code_version
from amicus.fleet.scan import File
from amicus.sqlite.fingerprint import fingerprint
from amicus.userfile.consent import Consent, is_opted_out
from amicus.userfile.extract import FileState
from amicus.userfile.publish import Outcome
from amicus.userfile.stored import Choices

FOR_EVER = 2**62


@dataclass(slots=True)
class Entry:
    user_key: str
    status: Literal["user", "opted_out", "other_database", "unreadable"] = "unreadable"
    was_user: bool = False
    path: bytes = b""
    identity: str = ""
    # What the file holds while it has this fingerprint. `state` is a FileState, as JSON, and the
    # three after it are the parts of it that a run looks at for every file.
    fingerprint: str | None = None
    state: str = ""
    consent: Consent | None = None
    choices_json: str = ""
    content: str = ""  # A digest of its sources and consent.
    size: int = 0  # Of its extracted rows.
    is_checked: bool = False  # For damage, by our last write.
    # How its results stand.
    changed_in: int = 0  # See `amicus.fleet.warehouse`.
    valid_until: int = 0  # The epoch second up to which its rows and its file need no work.
    outcome: Outcome | Literal["failed", "locked"] = "stored"
    error: str | None = None
    # What the last run did.
    read: bool = False
    opened: bool = False
    written: str = ""  # Targets, between spaces.
    note: str | None = None  # For the operator.

    @classmethod
    def of(cls, file: File, fingerprint: str | None) -> Self:
        """Start the entry of a file that is being read."""
        entry = cls(file.user_key, path=os.fsencode(file.path), identity=file.identity)
        entry.fingerprint, entry.read, entry.opened = fingerprint, True, True
        return entry

    def hold(self, state: FileState) -> None:
        self.status, self.was_user = "opted_out" if state.opted_out else "user", True
        self.state, self.choices_json = state.to_json(), json.dumps(state.choices())
        self.consent, self.content = (
            state.consent,
            code_version.digest(state.digests, state.consent),
        )

    def choices(self) -> Choices:
        return _choices(self.choices_json) if self.choices_json else Choices()

    def vouches_for(self, file: File, require_opt_in: bool) -> bool:
        """Whether the file is as we last read it or left it."""
        if self.status == "unreadable" or self.fingerprint is None:
            return False
        left_out = self.consent is not None and is_opted_out(self.consent, require_opt_in)
        return left_out == (self.status == "opted_out") and self.fingerprint == fingerprint(
            file.path
        )

    @property
    def is_deferred(self) -> bool:
        return self.outcome in ("in_use", "changed")

    @property
    def can_be_written(self) -> bool:
        return self.status in ("user", "opted_out")


@lru_cache(maxsize=1_024)
def _choices(text: str) -> Choices:
    app_compat, hidden, shown = json.loads(text)
    return Choices(app_compat, tuple(hidden), tuple(shown))
