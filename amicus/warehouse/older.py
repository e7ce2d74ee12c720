"""Warehouses that earlier releases wrote. No other module knows how those differ.

They are read as they are, and the first commit leaves them in today's form.
"""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from amicus.warehouse import parquet
from amicus.warehouse.manifest import Identity, Known, Visit, Visits
from amicus.warehouse.metadata import Metadata

RETIRED_TABLES = ("stg_journeys",)  # Format 4 kept no list of its tables.
_LEDGER = "ledger.parquet"  # The metadata, as JSON in one cell.


def metadata_in(folder: Path) -> Metadata:
    """It is empty for a new warehouse, and for one from before there was any."""
    if not (stored := parquet.verified(folder / _LEDGER)):
        return Metadata()
    values = json.loads(stored.scan().collect().item())
    return Metadata.of(values | {"revision": values["number"], "read_with": ""})


def known_of(row: dict[str, Any]) -> Known:
    """Keep who was a user, and where. The next run reads the file again."""
    fingerprint = row["fingerprint"]
    inode = (row.get("identity") or "").split("/")[1:2] or (fingerprint or "").split(":")[:1]
    identity = Identity(os.fsdecode(row.get("path") or b""), int(inode[0] or 0))
    return Known(row.get("status") or row["state"], row["was_user"], identity, fingerprint)


def visits_of(manifest: pl.LazyFrame) -> Visits:
    """Keep the last run's failed and deferred files, which format 5 had in its manifest."""
    if "outcome" not in manifest.collect_schema():
        return {}
    rows = manifest.filter(pl.col("outcome") != "stored").select("user_key", "outcome", "error")
    return {key: Visit(outcome=why, error=error) for key, why, error in rows.collect().iter_rows()}


def remove_leftovers(folder: Path, tables: Iterable[Path]) -> None:
    """Remove the files that today's form does without. Most hold people's rows."""
    (folder / _LEDGER).unlink(missing_ok=True)
    if (folder / "bad_rows").is_dir():
        shutil.rmtree(folder / "bad_rows")
    for table in tables:
        table.with_suffix(".parquet.partial").unlink(missing_ok=True)
