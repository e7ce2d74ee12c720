"""What assets tell Dagster. Its log outlives a person's deletions, so it gets aggregates only."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import dagster as dg
import polars as pl

from amicus.fleet import warehouse
from amicus.fleet.refresh import Refresh

_FILES_NAMED = 50
_MONTHS_PREVIEWED = 12


def of_table(refresh: Refresh, name: str) -> dict[str, Any]:
    """Builds the table, and describes it."""
    rows, schema = refresh.build(name)
    metadata: dict[str, Any] = {
        "dagster/row_count": rows,
        "dagster/column_schema": columns({name: str(kind) for name, kind in schema.items()}),
    }
    if name in warehouse.TABLES:
        metadata["path"] = dg.MetadataValue.path(refresh.warehouse.path(name))
    if name == "monthly_usage" and rows:
        totals = (
            refresh.table(name)
            .group_by("month")
            .agg(pl.len().alias("users"), pl.sum("query_count", "user_messages", "threads_started"))
        )
        metadata["preview"] = table(totals.sort("month").tail(_MONTHS_PREVIEWED))
    return metadata


def columns(types: Mapping[str, str]) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(name, kind) for name, kind in types.items()])


def table(frame: pl.DataFrame) -> dg.TableMetadataValue:
    schema = columns({name: str(kind) for name, kind in frame.schema.items()})
    return dg.MetadataValue.table([dg.TableRecord(row) for row in frame.to_dicts()], schema)


def failures(causes: Mapping[str, str]) -> dict[str, Any]:
    named = dict(islice(causes.items(), _FILES_NAMED))
    return {"failed": len(causes), **({"failures": dg.MetadataValue.json(named)} if named else {})}
