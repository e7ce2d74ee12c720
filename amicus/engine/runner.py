"""The one runner: it brings tables up to date from their inputs, on Parquet or in memory."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from amicus.engine.pipeline import EXTENSIONS, Mapper
from amicus.engine.storage import Frames, Storage


@dataclass(frozen=True)
class Table:
    name: str
    group: str
    engine: str
    description: str
    inputs: tuple[str, ...] = ()
    # From a batch's tables, the time, and a `map`. None for a table that extraction stores.
    build: Callable[[Frames, datetime, Mapper], pl.DataFrame] | None = None
    uses_clock: bool = False

    @property
    def follows_clock(self) -> bool:
        """Whether its rows may change at any time. Our own queries say when, in `changes_at`."""
        return self.uses_clock and self.group == EXTENSIONS


class Tables(dict[str, Table]):
    """By name, each after its inputs."""

    def upstream(
        self, names: Iterable[str], stop: Callable[[str], bool] | None = None
    ) -> list[Table]:
        """List these tables and all that they are made from, short of those that `stop` picks."""
        wanted, found = set(names), []
        for table in reversed(self.values()):
            if table.name in wanted and not (stop and stop(table.name)):
                wanted.update(table.inputs)
                found.append(table)
        return found[::-1]

    def sources_of(self, names: Collection[str]) -> list[str]:
        """List the raw tables that these tables are made from."""
        return [table.name for table in self.upstream(names) if table.name.startswith("raw_")]

    @property
    def extracted(self) -> list[str]:
        return [name for name, table in self.items() if not table.build]


def build(
    tables: Tables, names: Iterable[str], storage: Storage, as_of: datetime, mapper: Mapper = map
) -> list[str]:
    """Build those of these tables, and of their inputs, that are not current. Returns them."""
    due = {t.name: t.build for t in tables.upstream(names, stop=storage.is_current) if t.build}
    timed = {name for name in due if any(table.uses_clock for table in tables.upstream([name]))}
    # The clock outdates many more users' rows than changes to files do, so those tables go apart.
    for by_clock in (False, True):
        if stage := [name for name in due if (name in timed) == by_clock]:
            for frames in storage.batches(stage, by_clock):
                for name in stage:
                    frames[name] = due[name](frames, as_of, mapper)
    return list(due)
