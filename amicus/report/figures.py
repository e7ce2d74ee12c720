"""The report's numbers, from the warehouse as it is. No table is built, no user's file opened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from amicus import times
from amicus.engine.steps import STEPS, is_dated
from amicus.errors import FileError
from amicus.fleet.manifest import Manifest
from amicus.fleet.outcome import Outcome
from amicus.fleet.warehouse import Warehouse
from amicus.fleet.workspace import Workspace
from amicus.profile.sections import SECTIONS
from amicus.report import queries, totals

MONTHS_SHOWN = 12

Row = dict[str, Any]


@dataclass(frozen=True)
class Figures:
    """From `totals` on, each field is the result of the query of its name."""

    as_of: datetime  # Of the last refresh.
    warnings: list[str]
    totals: Row
    months: list[Row]
    retention: list[Row]
    quotas: list[Row]
    sections: list[Row]
    tokens: list[Row]
    books: list[Row]
    genres: list[Row]
    scholars: list[Row]
    rows_left_out: list[Row]
    unknown_ids: list[Row]
    trend: list[Row]


_QUERIES = list(Figures.__annotations__)[2:]
TABLES = sorted({table for name in _QUERIES for table in queries.inputs_of(name)} & STEPS.keys())


def read(source: Path, quotas: Sequence[int], on_wait: Callable[[str], None]) -> Figures:
    """Waits for a run that is at work on the source."""
    workspace = Workspace.of(source)
    if not workspace.folder.is_dir():
        raise _no_warehouse(source)
    with workspace.claimed(on_wait):
        warehouse = Warehouse(
            workspace, warn=lambda warning: None
        )  # What is damaged is named below.
        manifest = Manifest.load(warehouse)
        if not manifest.latest.number:
            raise _no_warehouse(source)
        if lacking := [name for name in TABLES if not warehouse.get(name)]:
            cause = f"{', '.join(lacking)} missing or damaged in its warehouse"
            raise FileError(source, f"{cause}; run `amicus run` on it first")
        return _figures(warehouse, manifest, totals.stored(workspace), quotas)


def _no_warehouse(source: Path) -> FileError:
    if not source.exists():
        return FileError(source, "no such file or folder")
    return FileError(source, "has no warehouse yet; run `amicus run` on it first")


def _figures(
    warehouse: Warehouse, manifest: Manifest, days: pl.DataFrame | None, quotas: Sequence[int]
) -> Figures:
    # A run for one user, or one that leaves profiles alone, is no refresh of the fleet.
    as_of = min(
        datetime.fromtimestamp(manifest.latest.as_of, UTC),
        times.parse(warehouse["profiles"].built_from["as_of"]),
    )
    given = {
        "last_run": queries.last_run(Outcome.of(manifest)),
        "shown_months": _months_up_to(as_of),
        "monthly_quotas": pl.DataFrame({"quota": quotas}, {"quota": pl.Int64}),
        "known_sections": pl.DataFrame(
            {"section": s.name, "is_optional": s.optional, "place": place}
            for place, s in enumerate(SECTIONS)
        ),
        totals.NAME: totals.SCHEMA.to_frame() if days is None else days,
    }
    rows = {name: queries.run(name, warehouse, given, as_of).to_dicts() for name in _QUERIES}
    warnings = []
    if behind := [name for name in TABLES if _is_behind(name, warehouse, manifest)]:
        warnings.append(
            f"The last run refreshed only part of the warehouse, and not {', '.join(behind)}."
            " Figures may disagree with one another until a whole run."
        )
    if days is None:
        warnings.append(f"The table {totals.NAME} is damaged, so there is no trend.")
    return Figures(as_of, warnings, rows.pop("totals")[0], **rows)


def _is_behind(name: str, warehouse: Warehouse, manifest: Manifest) -> bool:
    """By its data alone: the rules of the last run are not ours to know."""
    built_from, latest = warehouse[name].built_from, manifest.latest
    needed = latest.number if is_dated(name) else latest.changed_in
    return bool(built_from["series"] != latest.series or built_from["extraction"] < needed)


def _months_up_to(as_of: datetime) -> pl.DataFrame:
    last = as_of.year * 12 + as_of.month - 1
    return pl.DataFrame(
        {"month": f"{n // 12:04}-{n % 12 + 1:02}", "is_partial": n == last}
        for n in range(last - MONTHS_SHOWN + 1, last + 1)
    )
