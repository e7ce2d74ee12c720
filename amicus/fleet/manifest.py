"""What we know of each file of a source. It lets a run leave files unopened, and keep stored rows.

Extractions are numbered. A table notes the number that it was built at, and each entry the number
at which that user last changed, so a table's outdated rows are those of the users with a later one.
"""

import json
from collections.abc import Container
from dataclasses import asdict, dataclass, field, fields
from operator import attrgetter
from typing import Literal, Self
from uuid import uuid4

import polars as pl

from amicus.fleet.warehouse import MANIFEST, Warehouse
from amicus.sqlite.fingerprint import fingerprint
from amicus.userfile.consent import Consent, is_opted_out
from amicus.userfile.stored import Stored

State = Literal["user", "opted_out", "other_database", "unreadable"]


@dataclass(slots=True)
class Entry:
    state: State
    fingerprint: str | None = None
    # What the file holds while it has that fingerprint.
    consent: Consent | None = None
    digests: str = ""  # Of its source tables.
    stored_json: str = ""
    choices_json: str = ""
    is_checked: bool = False  # For damage, by our last write.
    read_error: str | None = None
    was_user: bool = False
    # For the tables.
    changed_in: int = 0  # The extraction that last found other rows.
    dated_in: int = 0  # The one that last set these two:
    as_of: int = 0
    app_compat: bool | None = None
    # What the last run did.
    read: bool = False
    opened: bool = False
    written: str = ""  # Targets, between spaces.
    write_error: str | None = None
    deferred: bool = False

    def hold(self, fingerprint: str | None, stored: Stored) -> None:
        self.fingerprint = fingerprint
        self.stored_json, self.choices_json = stored.to_json(), json.dumps(stored.choices)


@dataclass
class Extraction:
    """The latest one."""

    series: str = field(default_factory=lambda: uuid4().hex)  # Numbers compare within one.
    number: int = 0
    changed_in: int = 0  # The last in which any user changed or left.
    run: str = ""
    as_of: int = 0
    require_opt_in: bool = False
    users_before: int = 0
    gone: list[str] = field(default_factory=list)  # The first few of those who have left.
    # The last run that wrote all targets for the whole fleet, and the content that it saw, until
    # an extraction finds other content.
    completed_run: str = ""
    completed_content: str = ""


_GONE_NAMED = 50
_TYPES = {int: pl.Int64, bool: pl.Boolean, bool | None: pl.Boolean}
_COLUMNS = {f.name: _TYPES.get(f.type, pl.String) for f in fields(Entry)}  # type: ignore[arg-type]


@dataclass
class Manifest:
    latest: Extraction = field(default_factory=Extraction)
    entries: dict[str, Entry] = field(default_factory=dict)  # By `user_key`, in order.

    @classmethod
    def load(cls, warehouse: Warehouse) -> Self:
        """Without one, every file is read."""
        table = warehouse.get(MANIFEST)
        if not table or table.scan().collect_schema().names() != ["user_key", *_COLUMNS]:
            return cls()
        keys, *columns = (column.to_list() for column in table.read())
        return cls(
            Extraction(**table.built_from), dict(zip(keys, map(Entry, *columns), strict=True))
        )

    def save(self, warehouse: Warehouse) -> None:
        entries = self.entries.values()
        columns = {name: list(map(attrgetter(name), entries)) for name in _COLUMNS}
        frame = pl.LazyFrame(
            {"user_key": list(self.entries)} | columns, {"user_key": pl.String} | _COLUMNS
        )
        warehouse.store(MANIFEST, [frame], asdict(self.latest))

    def vouches_for(self, key: str, path: str, require_opt_in: bool) -> bool:
        """Whether the file is as we last read it or left it."""
        entry = self.entries.get(key)
        if not entry or entry.state == "unreadable" or entry.fingerprint is None:
            return False
        left_out = entry.consent is not None and is_opted_out(entry.consent, require_opt_in)
        return left_out == (entry.state == "opted_out") and entry.fingerprint == fingerprint(path)

    def start_afresh(self) -> None:
        """Every file will be read, and no stored row kept."""
        self.latest.series = uuid4().hex
        self.entries = {
            k: Entry("unreadable", was_user=e.was_user) for k, e in self.entries.items()
        }

    def keep_only(self, present: Container[str]) -> None:
        # An empty source goes on warning, until people are back.
        if before := [key for key, entry in self.entries.items() if entry.was_user]:
            self.latest.users_before = len(before)
            self.latest.gone = [key for key in before if key not in present][:_GONE_NAMED]
        self.entries = {key: entry for key, entry in self.entries.items() if key in present}

    def begin(self, run: str, require_opt_in: bool) -> None:
        self.latest.number += 1
        self.latest.run, self.latest.require_opt_in = run, require_opt_in
        for entry in self.entries.values():
            entry.read, entry.opened, entry.written = False, False, ""

    def users(self) -> dict[str, Entry]:
        """Those who have rows in the warehouse."""
        return {key: entry for key, entry in self.entries.items() if entry.state == "user"}
