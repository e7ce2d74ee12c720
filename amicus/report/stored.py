"""The report's reads and writes under AMICUS_HOME. No user's file is opened here."""

import logging
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path

import polars as pl

from amicus.engine.columns import DECLARED, good_rows
from amicus.engine.pipeline import Pipeline
from amicus.errors import FileError, writing_to
from amicus.report import closing, figures, totals
from amicus.report.figures import TABLES, Figures, Row
from amicus.report.queries import FileCounts, Tables
from amicus.settings import Settings
from amicus.warehouse.store import Warehouse
from amicus.warehouse.summary import Summary
from amicus.warehouse.tables import MANIFEST, TOTALS

log = logging.getLogger(__name__)

# A warehouse of format 5 lacks these until its next run, and can still be reported on.
_NEWER_TABLES = ("plan_status", "scholar_opens_monthly")


@dataclass(frozen=True)
class Recount:
    """Each figure has `askers`, `queries` and `closed_on`. None is a month that is not closed."""

    month: str
    before: Row | None
    after: Row | None


def record_totals(warehouse: Warehouse) -> bool:
    """Add the run's row to `fleet_totals`, and say whether it had one. Its inputs are current.

    A run in which every file failed adds no row, and neither does a preview for another date.
    """
    summary = warehouse.summary()
    if summary.has_only_failures or summary.for_another_time:
        return False
    if (days := _days(warehouse)) is None:
        _set_aside(warehouse.path(TOTALS))
        days = pl.DataFrame()
    tables, files = _tables(warehouse, totals.INPUTS), _file_counts(warehouse, summary)
    days = totals.with_run(days, tables, files, warehouse.metadata.time, _day_read(warehouse))
    warehouse.store(TOTALS, days.lazy())
    warehouse.commit()
    return True


def recount(warehouse: Warehouse, month: str) -> Recount:
    """Replace a month's closed figure with its live total."""
    before = _days(warehouse)
    if before is None or not all(map(warehouse.is_current, totals.INPUTS)):
        raise FileError(warehouse.tables, "is damaged or behind; run `amicus run` first")
    tables, today = _tables(warehouse, totals.INPUTS), _day_read(warehouse)
    after = totals.recounted(before, tables, month, warehouse.metadata.time.date(), today)
    warehouse.store(TOTALS, after.lazy())
    warehouse.commit()

    def figure(days: pl.DataFrame) -> Row | None:
        closed = closing.read(totals.upgraded(days), today).filter(month=month).drop("month")
        return next(closed.cast({"closed_on": pl.String}).iter_rows(named=True), None)

    return Recount(month, figure(before), figure(after))


def edit_totals(warehouse: Warehouse, edit: Callable[[pl.LazyFrame], pl.LazyFrame]) -> None:
    """Replace `fleet_totals`, if there is one, with `edit` of it."""
    if warehouse.has(TOTALS):
        warehouse.store(TOTALS, edit(warehouse.scan(TOTALS)))
        warehouse.commit()


def read_figures(warehouse: Warehouse, pipeline: Pipeline, settings: Settings) -> Figures:
    """Compute the figures of the warehouse as it is."""
    if not warehouse.metadata.revision:
        raise no_warehouse(settings)
    stand_ins = {n: DECLARED[n].to_frame().lazy() for n in _NEWER_TABLES if not warehouse.has(n)}
    names = [name for name in TABLES if name not in stand_ins]
    if lacking := [name for name in (MANIFEST, *names) if not warehouse.has(name)]:
        cause = f"{', '.join(lacking)} missing or damaged in its warehouse"
        raise FileError(settings.path(), f"{cause}; run `amicus run` on it first")
    warnings = staleness(warehouse, TABLES)
    if (days := _days(warehouse)) is None:
        warnings.append(f"The table {TOTALS} is damaged, so there is no trend.")
        days = pl.DataFrame()
    tables = {**_tables(warehouse, names), **stand_ins}
    files, as_of = _file_counts(warehouse, warehouse.summary()), warehouse.metadata.time
    found = figures.compute(tables, days, files, as_of, pipeline, warnings)
    return replace(found, rising_scholars=None, journeys=None) if stand_ins else found


def staleness(warehouse: Warehouse, names: Iterable[str]) -> list[str]:
    """Give a warning if any of these tables is behind the last extraction."""
    if not (behind := [name for name in names if not warehouse.is_current(name)]):
        return []
    return [
        f"The last run refreshed only part of the warehouse, and not {', '.join(behind)}."
        " Figures may disagree with one another until a whole run."
    ]


def write_page(warehouse: Warehouse, html: str) -> Path:
    """Keep the page in the source's own folder under AMICUS_HOME, for its owner alone."""
    with writing_to(path := warehouse.folder / "report.html"):
        with tempfile.NamedTemporaryFile(dir=warehouse.work, delete=False) as file:
            file.write(html.encode())
        return Path(file.name).replace(path)


def no_warehouse(settings: Settings) -> FileError:
    if not (settings.warehouse or settings.path().exists()):
        return FileError(settings.path(), "no such file or folder")
    remedy = "run `amicus run` on it first, or give --warehouse a name from `amicus sources`"
    return FileError(settings.warehouse or settings.path(), f"has no warehouse yet; {remedy}")


def _days(warehouse: Warehouse) -> pl.DataFrame | None:
    """Read `fleet_totals`. It is empty before the first run, and None if it is damaged."""
    if warehouse.has(TOTALS):
        return warehouse.scan(TOTALS).collect()
    return None if warehouse.path(TOTALS).exists() else pl.DataFrame()


def _day_read(warehouse: Warehouse) -> date:
    """The real day on which the last run began, even if it went on past midnight."""
    return datetime.fromtimestamp(warehouse.metadata.read_at, UTC).date()


def _tables(warehouse: Warehouse, names: Iterable[str]) -> Tables:
    return {name: good_rows(warehouse.scan(name)) for name in names}


def _file_counts(warehouse: Warehouse, run: Summary) -> FileCounts:
    # The run's own list leaves out those whose file it could not clear yet.
    opted_out = sum(file.status == "opted_out" for file in warehouse.manifest.values())
    return FileCounts(run.users, opted_out, len(run.failed), len(run.deferred))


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
