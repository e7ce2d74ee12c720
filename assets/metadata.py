"""What assets tell Dagster. Its log outlives a person's deletions, so it gets aggregates only."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import dagster as dg
import polars as pl

from amicus import times
from amicus.assets.resources import Mount
from amicus.engine.columns import good_rows
from amicus.text import printable
from amicus.warehouse.store import Warehouse

Event = (
    dg.MaterializeResult[None] | dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckResult
)

_FILES_NAMED = 50


def materializations(
    mount: Mount,
    warehouse: Warehouse,
    selected: list[str],
    built: list[str],
    verdicts: list[dg.AssetCheckResult],
) -> Iterator[Event]:
    """Record the `selected` tables, and before them any other that the step had to build."""
    others = dict.fromkeys(name for name in built if name not in selected)
    ready = (name for name in selected if name in built or warehouse.is_current(name))
    users = len(warehouse.users())
    for name in (*others, *ready):
        kind = dg.MaterializeResult if name in selected else dg.AssetMaterialization
        details = _of_table(warehouse, name, users) | failed_checks(mount.key(name), verdicts)
        yield kind(asset_key=mount.key(name), metadata=details)


def failed_checks(asset: dg.AssetKey, verdicts: list[dg.AssetCheckResult]) -> dict[str, Any]:
    """List them for an alert, since no public method of Dagster reads a check's result."""
    own: list[Any] = [check for check in verdicts if check.asset_key == asset]
    failed = ((c.check_name, c.metadata["failures"].value) for c in own if not c.passed)
    lines = [f"{check}: {key}" for check, keys in failed for key in keys]
    return {"failed_checks": dg.MetadataValue.json(lines)} if own else {}


def row_count(rows: pl.LazyFrame, users: int) -> dict[str, int]:
    """The size of one person's tables would tell how much they read and asked."""
    return {} if users == 1 else {"dagster/row_count": rows.select(pl.len()).collect().item()}


def files(label: str, details: Mapping[str, object]) -> dict[str, Any]:
    """Name the first few files, by `user_key`."""
    named = dict(islice(details.items(), _FILES_NAMED))
    return {label: dg.MetadataValue.json(named)} if named else {}


def failures(causes: Mapping[str, str]) -> dict[str, Any]:
    return {"failed": len(causes), **files("failures", causes)}


def _of_table(warehouse: Warehouse, name: str, users: int) -> dict[str, Any]:
    rows = good_rows(warehouse.scan(name))
    types = {column: str(kind) for column, kind in rows.collect_schema().items()}
    metadata: dict[str, Any] = row_count(rows, users) | {
        "dagster/column_schema": dg.TableSchema.from_name_type_dict(types),
        "path": dg.MetadataValue.path(warehouse.path(name)),
    }
    if name == "user_files":
        summary, stored = warehouse.summary(), warehouse.metadata
        metadata |= files("notes", summary.notes) | {
            "source": dg.MetadataValue.path(printable(stored.source)),
            "as_of": times.to_iso(stored.time),
            "left_unopened": summary.users + len(summary.other_databases) - summary.read,
            "passed_over": stored.passed_over,
            "opted_out": len(summary.opted_out),
        }
    return metadata
