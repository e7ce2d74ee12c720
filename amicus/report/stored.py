"""The report's reads and writes under AMICUS_HOME. No user's file is opened here."""

import logging
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from amicus.engine.columns import good_rows
from amicus.engine.pipeline import Pipeline
from amicus.errors import FileError, writing_to
from amicus.report import figures, totals
from amicus.report.figures import TABLES, Figures
from amicus.report.queries import FileCounts
from amicus.settings import Settings
from amicus.warehouse.store import Warehouse
from amicus.warehouse.summary import Summary
from amicus.warehouse.tables import MANIFEST, TOTALS

log = logging.getLogger(__name__)


def record_totals(warehouse: Warehouse) -> bool:
    """Add the run's row to `fleet_totals`, and say whether it had one. Its inputs are current.

    A run in which every file failed adds no row, and neither does a look at another time.
    """
    summary = warehouse.summary()
    if summary.has_only_failures or summary.for_another_time:
        return False
    as_of, read_at = (
        warehouse.metadata.time,
        datetime.fromtimestamp(warehouse.metadata.read_at, UTC),
    )
    is_live = as_of.date() == read_at.date()  # Even if the run has gone on past midnight.
    tables = {name: good_rows(warehouse.scan(name)) for name in totals.INPUTS}
    row = totals.row_of(tables, _file_counts(summary), as_of, is_live=is_live)
    if (days := _days(warehouse)) is None:
        _set_aside(warehouse.path(TOTALS))
        days = pl.DataFrame()
    warehouse.replace_rows([], [{TOTALS: totals.with_row(days, row)}])
    warehouse.commit()
    return True


def edit_totals(warehouse: Warehouse, edit: Callable[[pl.LazyFrame], pl.LazyFrame]) -> None:
    """Replace `fleet_totals`, if there is one, with `edit` of it."""
    if warehouse.has(TOTALS):
        warehouse.store(TOTALS, edit(warehouse.scan(TOTALS)))
        warehouse.commit()


def read_figures(warehouse: Warehouse, pipeline: Pipeline, settings: Settings) -> Figures:
    """Compute the figures of the warehouse as it is."""
    if not warehouse.metadata.revision:
        raise no_warehouse(settings)
    if lacking := [name for name in (MANIFEST, *TABLES) if not warehouse.has(name)]:
        cause = f"{', '.join(lacking)} missing or damaged in its warehouse"
        raise FileError(settings.path(), f"{cause}; run `amicus run` on it first")
    warnings = []
    if behind := [name for name in TABLES if not warehouse.is_current(name)]:
        warnings.append(
            f"The last run refreshed only part of the warehouse, and not {', '.join(behind)}."
            " Figures may disagree with one another until a whole run."
        )
    if (days := _days(warehouse)) is None:
        warnings.append(f"The table {TOTALS} is damaged, so there is no trend.")
        days = pl.DataFrame()
    tables = {name: good_rows(warehouse.scan(name)) for name in TABLES}
    files, as_of = _file_counts(warehouse.summary()), warehouse.metadata.time
    return figures.compute(tables, days, files, as_of, pipeline, warnings)


def write_page(warehouse: Warehouse, html: str) -> Path:
    """Keep the page in the source's own folder under AMICUS_HOME, for its owner alone."""
    with writing_to(path := warehouse.folder / "report.html"):
        with tempfile.NamedTemporaryFile(dir=warehouse.work, delete=False) as file:
            file.write(html.encode())
        return Path(file.name).replace(path)


def no_warehouse(settings: Settings) -> FileError:
    if not (source := settings.path()).exists() and not settings.warehouse:
        return FileError(source, "no such file or folder")
    remedy = "run `amicus run` on it first, or give --warehouse a name from `amicus sources`"
    return FileError(settings.warehouse or source, f"has no warehouse yet; {remedy}")


def _days(warehouse: Warehouse) -> pl.DataFrame | None:
    """Read `fleet_totals`. It is empty before the first run, and None if it is damaged."""
    if warehouse.has(TOTALS):
        return warehouse.scan(TOTALS).collect()
    return None if warehouse.path(TOTALS).exists() else pl.DataFrame()


def _file_counts(run: Summary) -> FileCounts:
    return FileCounts(run.users, len(run.opted_out), len(run.failed), len(run.deferred))


def _set_aside(path: Path) -> None:
    """Move the file out of the warehouse's folder, which analysts query."""
    kept = path.parents[1] / f"{path.stem}.damaged-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}.parquet"
    path.rename(kept)
    log.warning(
        "%s is damaged, or was changed by another program. Its earlier days cannot be rebuilt, so"
        " the trend starts again; the file is kept as %s",
        path,
        kept,
    )
