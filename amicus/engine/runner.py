"""The one runner: it builds tables from their inputs, for one file or a batch of a fleet."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from amicus.engine.pipeline import EXTENSIONS, Mapper

Frames = dict[str, pl.DataFrame]  # Some users' rows, by table.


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
    def is_our_query(self) -> bool:
        """Only these are built on other threads: they are brief, and Ctrl-C cannot stop one."""
        return self.engine == "duckdb" and self.group != EXTENSIONS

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

    def depends_on_clock(self, name: str) -> bool:
        """Whether the table uses the clock, or is made from one that does."""
        return any(table.uses_clock for table in self.upstream([name]))

    @property
    def extracted(self) -> list[str]:
        return [name for name, table in self.items() if not table.build]


def build(
    tables: Tables,
    names: Collection[str],
    frames: Frames,
    as_of: datetime,
    mapper: Mapper = map,
    threads: Mapper = map,
) -> Frames:
    """Give these tables. Each that `frames` lacks is built and added to it, after its inputs."""

    def built(table: Table) -> tuple[str, pl.DataFrame]:
        assert table.build
        return table.name, table.build(frames, as_of, mapper)

    while due := tables.upstream(names, stop=frames.__contains__):
        ready = [table for table in due if table.is_our_query and frames.keys() >= {*table.inputs}]
        frames.update(list(threads(built, ready)) or [built(due[0])])
    return {name: frames[name] for name in names}
