"""Where the last run left each file, by `user_key`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from amicus.fleet.manifest import Entry, Manifest

_MOST_LOST = 0.10  # Of the fleet, between two runs.


@dataclass(frozen=True)
class Outcome:
    """Each user is written, unchanged, failed, deferred or opted out."""

    users: int
    read: int
    opened: int
    targets_written: dict[str, list[str]]
    unreadable: dict[str, str]  # With the cause.
    unwritable: dict[str, str]
    deferred: list[str]
    opted_out: list[str]
    cleared: list[str]  # Those of them from whose files our rows were just removed.
    other_databases: list[str]
    shrank_from: int | None  # How many users there were, if many have gone.

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        entries = manifest.entries

        def keys(holds: Callable[[Entry], object]) -> list[str]:
            return [key for key, entry in entries.items() if holds(entry)]

        others, before = keys(lambda e: e.state == "other_database"), manifest.latest.users_before
        return cls(
            users=len(entries) - len(others),
            read=len(keys(lambda e: e.read)),
            opened=len(keys(lambda e: e.opened)),
            targets_written={
                k: e.written.split() for k, e in entries.items() if e.written and e.state == "user"
            },
            unreadable={k: e.read_error for k, e in entries.items() if e.read_error},
            unwritable={k: e.write_error for k, e in entries.items() if e.write_error},
            deferred=keys(lambda e: e.deferred),
            opted_out=keys(lambda e: e.state == "opted_out" and not (e.write_error or e.deferred)),
            cleared=keys(lambda e: e.state == "opted_out" and e.written),
            other_databases=others,
            shrank_from=before if len(entries) - len(others) < before * (1 - _MOST_LOST) else None,
        )

    @property
    def written(self) -> set[str]:
        return set(self.targets_written)

    @property
    def failed(self) -> dict[str, str]:
        return dict(sorted((self.unreadable | self.unwritable).items()))

    def unchanged(self, written: int) -> int:
        return self.users - written - len(self.failed) - len(self.deferred) - len(self.opted_out)
