"""What assets tell Dagster. Its log outlives a person's deletions, so it gets aggregates only."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import dagster as dg
import polars as pl

from amicus import times
from amicus.assets.resources import Mount
from amicus.fleet.opening import Fleet

_FILES_NAMED = 50
_MONTHS_PREVIEWED = 12


def of_table(fleet: Fleet, name: str) -> dict[str, Any]:
    stored = fleet.warehouse[name]
    metadata: dict[str, Any] = {
        "dagster/row_count": stored.height,
        "dagster/column_schema": columns(stored.scan().collect_schema()),
        "path": dg.MetadataValue.path(fleet.warehouse.path(name)),
    }
    if name == "user_files":
        outcome, as_of = fleet.outcome(), fleet.manifest.latest.as_of
        metadata |= {
            "source": dg.MetadataValue.path(fleet.path.resolve()),
            "as_of": times.to_iso(datetime.fromtimestamp(as_of, UTC)),
            "left_unopened": len(fleet.manifest.entries) - outcome.read,
            "opted_out": len(outcome.opted_out),
        }
    if name == "monthly_usage" and stored.height:
        sums = pl.sum("query_count", "user_messages", "threads_started")
        totals = stored.read().group_by("month").agg(pl.len().alias("users"), sums)
        metadata["preview"] = table(totals.sort("month").tail(_MONTHS_PREVIEWED))
    return metadata


def also_built(
    mount: Mount, fleet: Fleet, selected: Collection[dg.AssetKey]
) -> list[dg.AssetMaterialization]:
    """The inputs that a step had to build first."""
    names = (name for name in dict.fromkeys(fleet.built) if "." not in name)
    return [
        dg.AssetMaterialization(mount.key(name), metadata=of_table(fleet, name))
        for name in names
        if mount.key(name) not in selected
    ]


def columns(types: Mapping[str, object]) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(name, str(kind)) for name, kind in types.items()])


def table(frame: pl.DataFrame) -> dg.TableMetadataValue:
    records = [dg.TableRecord(row) for row in frame.to_dicts()]
    return dg.MetadataValue.table(records, columns(frame.schema))


def files(label: str, details: Mapping[str, object]) -> dict[str, Any]:
    """The first few, by `user_key`."""
    named = dict(islice(details.items(), _FILES_NAMED))
    return {label: dg.MetadataValue.json(named)} if named else {}


def failures(causes: Mapping[str, str]) -> dict[str, Any]:
    return {"failed": len(causes), **files("failures", causes)}
