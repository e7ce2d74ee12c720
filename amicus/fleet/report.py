"""What a run did, file by file."""

from dataclasses import dataclass, field


@dataclass
class Report:
    """Users are named by `user_key`. Each is written, unchanged or failed."""

    found: int = 0  # Files, other databases included.
    opened: int = 0
    profiles_written: set[str] = field(default_factory=set)
    months_written: set[str] = field(default_factory=set)
    unreadable: dict[str, str] = field(default_factory=dict)  # With the cause.
    unwritable: dict[str, str] = field(default_factory=dict)
    other_databases: set[str] = field(default_factory=set)

    @property
    def users(self) -> int:
        return self.found - len(self.other_databases)

    @property
    def written(self) -> set[str]:
        return self.profiles_written | self.months_written

    @property
    def failed(self) -> dict[str, str]:
        return dict(sorted((self.unreadable | self.unwritable).items()))

    def unchanged(self, written: set[str]) -> int:
        return self.users - len(written) - len(self.failed)
