"""Whether a stored table is current, and replacing the rows of the users for whom it is not."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import polars as pl

from amicus import times
from amicus.engine.context import Frames
from amicus.engine.steps import is_dated
from amicus.fleet.opening import Fleet
from amicus.fleet.warehouse import Table, packed

_USERS_AT_ONCE = 10_000  # Bounds memory, however large the fleet.


def base(fleet: Fleet, name: str) -> Table | None:
    """The stored table, if its rows for the users who have not changed since can be kept."""
    table, latest = fleet.warehouse.get(name), fleet.manifest.latest
    if not table or table.built_from["extraction"] > latest.number:
        return None
    made_by = table.built_from["series"], table.built_from["version"]
    return table if made_by == (latest.series, fleet.versions[name]) else None


def is_current(fleet: Fleet, name: str) -> bool:
    latest = fleet.manifest.latest
    needed = latest.number if is_dated(name) else latest.changed_in
    return (table := base(fleet, name)) is not None and table.built_from["extraction"] >= needed


def built_from(fleet: Fleet, name: str) -> dict[str, Any]:
    latest = fleet.manifest.latest
    as_of = max((entry.as_of for entry in fleet.manifest.entries.values()), default=latest.as_of)
    return {
        "series": latest.series,
        "extraction": latest.number,
        "as_of": times.to_iso(datetime.fromtimestamp(as_of, UTC)),
        "version": fleet.versions[name],
    }


def replace_rows(
    fleet: Fleet, bases: Mapping[str, Table | None], rows_for: Callable[[Sequence[str]], Frames]
) -> None:
    """Store these tables, with new rows for their outdated users and none for those who left."""
    users, first = fleet.manifest.users(), next(iter(bases))
    since = min(table.built_from["extraction"] if table else 0 for table in bases.values())
    numbers = {k: e.dated_in if is_dated(first) else e.changed_in for k, e in users.items()}
    parts: dict[str, list[pl.LazyFrame]] = {name: [] for name in bases}
    for chunk in chunks(list(users)):
        fresh = rows_for([key for key in chunk if numbers[key] > since])
        kept = [key for key in chunk if numbers[key] <= since]
        for name, table in bases.items():
            rows = fresh[name].sort("user_key", maintain_order=True)
            if table and kept:
                rows = rows_of(table.scan(), kept).merge_sorted(rows, "user_key")
            parts[name].append(rows.lazy() if len(chunk) == len(users) else packed(rows))
    for name in bases:
        fleet.warehouse.store(name, parts[name], built_from(fleet, name))


def chunks(keys: Sequence[str]) -> Iterator[Sequence[str]]:
    """There is always one, so that a table of no users still has its columns."""
    for at in range(0, max(len(keys), 1), _USERS_AT_ONCE):
        yield keys[at : at + _USERS_AT_ONCE]


def rows_of(rows: pl.LazyFrame, keys: Sequence[str]) -> pl.DataFrame:
    """`keys` are in order. A table that is not by user comes whole."""
    if "user_key" not in rows.collect_schema():
        return rows.collect()
    if not keys:
        return rows.clear().collect()
    key = pl.col("user_key")
    # The range lets Polars pass over row groups.
    near = key.is_between(pl.lit(keys[0]), pl.lit(keys[-1]))
    return rows.filter(near, key.is_in(pl.Series(keys).implode())).collect()


class StoredRows(dict[str, pl.DataFrame]):
    """Some users' rows of the stored tables. Each is read when it is first asked for."""

    def __init__(self, fleet: Fleet, keys: Sequence[str]) -> None:
        self._warehouse, self._keys = fleet.warehouse, keys

    def __missing__(self, name: str) -> pl.DataFrame:
        self[name] = rows_of(self._warehouse[name].scan(), self._keys)
        return self[name]
