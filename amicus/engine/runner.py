"""The one runner: it brings tables up to date from their inputs, on Parquet or in memory."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, TypeVar

import polars as pl

from amicus.engine.storage import Frames, Storage

_Batch = TypeVar("_Batch")
_Result = TypeVar("_Result")


class Mapper(Protocol):
    """`map`, or a pool's version of it."""

    def __call__(
        self, function: Callable[[_Batch], _Result], batches: Sequence[_Batch], /
    ) -> Iterator[_Result]: ...


@dataclass(frozen=True)
class Table:
    name: str
    group: str
    engine: str
    description: str
    inputs: tuple[str, ...] = ()
    # From a batch's tables, the time, and a `map`. None for a table that extraction stores.
    build: Callable[[Frames, datetime, Mapper], pl.DataFrame] | None = None
    follows_clock: bool = False  # Its rows may change at any time, and it does not say when.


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
    if due:
        for frames in storage.batches(list(due)):
            for name, build_rows in due.items():
                frames[name] = build_rows(frames, as_of, mapper)
    return list(due)
