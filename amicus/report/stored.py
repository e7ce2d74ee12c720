"""The report's reads and writes under AMICUS_HOME. No user's file is opened here."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from amicus import times
from amicus.engine.steps import is_dated
from amicus.errors import FileError
from amicus.fleet.building import build
from amicus.fleet.manifest import Manifest
from amicus.fleet.opening import Fleet
from amicus.fleet.outcome import Outcome
from amicus.fleet.warehouse import Warehouse, replace_file
from amicus.fleet.workspace import Workspace
from amicus.report import figures, totals
from amicus.report.figures import TABLES, Figures
from amicus.report.queries import FileCounts


def record_totals(fleet: Fleet) -> None:
    """Add the run's row to `fleet_totals`. A damaged table is set aside, never overwritten."""
    build(fleet, *totals.INPUTS)
    as_of = datetime.fromtimestamp(fleet.manifest.latest.as_of, UTC)
    # A run on the clock may end after midnight.
    is_on_the_clock = fleet.manifest.latest.run == fleet.run and not fleet.options.as_of
    is_live = is_on_the_clock or as_of.date() == times.resolve(None).date()
    tables = {name: fleet.warehouse[name].scan() for name in totals.INPUTS}
    row = totals.row_of(tables, _file_counts(fleet.manifest), as_of, is_live=is_live)
    if (days := _days(_quiet_warehouse(fleet.workspace))) is None:
        _set_aside(fleet.warehouse.path(totals.NAME), fleet.listener.warn)
        days = pl.DataFrame()
    fleet.warehouse.store(totals.NAME, [totals.with_row(days, row).lazy()], {})


def edit_totals(source: Path, edit: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
    """Replace `fleet_totals`, if there is one, with `edit` of it."""
    workspace = Workspace.of(source)
    with workspace.claimed(on_wait=lambda message: None):
        warehouse = _quiet_warehouse(workspace)
        if table := warehouse.get(totals.NAME):
            warehouse.store(totals.NAME, [edit(table.read()).lazy()], {})


def read_figures(source: Path, quotas: Sequence[int], on_wait: Callable[[str], None]) -> Figures:
    """The figures of the warehouse as it is. Waits for a run that is at work on the source."""
    workspace = Workspace.of(source)
    if not workspace.folder.is_dir():
        raise _no_warehouse(source)
    with workspace.claimed(on_wait):
        warehouse = _quiet_warehouse(workspace)
        manifest = Manifest.load(warehouse)
        if not manifest.latest.number:
            raise _no_warehouse(source)
        if lacking := [name for name in TABLES if not warehouse.get(name)]:
            cause = f"{', '.join(lacking)} missing or damaged in its warehouse"
            raise FileError(source, f"{cause}; run `amicus run` on it first")
        tables, days = {name: warehouse[name].scan() for name in TABLES}, _days(warehouse)
    # A run for one user, or one that leaves profiles alone, is no refresh of the fleet.
    as_of = min(
        datetime.fromtimestamp(manifest.latest.as_of, UTC),
        times.parse(warehouse["profiles"].built_from["as_of"]),
    )
    warnings = []
    if behind := [name for name in TABLES if _is_behind(name, warehouse, manifest)]:
        warnings.append(
            f"The last run refreshed only part of the warehouse, and not {', '.join(behind)}."
            " Figures may disagree with one another until a whole run."
        )
    if days is None:
        warnings.append(f"The table {totals.NAME} is damaged, so there is no trend.")
        days = pl.DataFrame()
    return figures.compute(tables, days, _file_counts(manifest), as_of, quotas, warnings)


def write_page(source: Path, html: str) -> Path:
    """Keep the page in the source's own folder under AMICUS_HOME, for its owner alone."""
    workspace = Workspace.of(source)
    with workspace.claimed(on_wait=lambda message: None):
        replace_file(path := workspace.folder / "report.html", html.encode())
    return path


def _quiet_warehouse(workspace: Workspace) -> Warehouse:
    """Its own warning would promise to rebuild a damaged table, which the report never does."""
    return Warehouse(workspace, warn=lambda warning: None)


def _days(warehouse: Warehouse) -> pl.DataFrame | None:
    """`fleet_totals`: empty before the first run, and None if it is damaged."""
    if table := warehouse.get(totals.NAME):
        return table.read()
    return None if warehouse.path(totals.NAME).exists() else pl.DataFrame()


def _file_counts(manifest: Manifest) -> FileCounts:
    run = Outcome.of(manifest)
    return FileCounts(run.users, len(run.opted_out), len(run.failed), len(run.deferred))


def _is_behind(name: str, warehouse: Warehouse, manifest: Manifest) -> bool:
    """Whether the table predates the files' last change. The last run's rules are not compared."""
    built_from, latest = warehouse[name].built_from, manifest.latest
    needed = latest.number if is_dated(name) else latest.changed_in
    return bool(built_from["series"] != latest.series or built_from["extraction"] < needed)


def _no_warehouse(source: Path) -> FileError:
    if not source.exists():
        return FileError(source, "no such file or folder")
    return FileError(source, "has no warehouse yet; run `amicus run` on it first")


def _set_aside(path: Path, warn: Callable[[str], None]) -> None:
    """Move the file out of the warehouse's folder, which analysts query."""
    kept = path.parents[1] / f"{path.stem}.damaged-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}.parquet"
    path.rename(kept)
    warn(
        f"{path} is damaged, or was changed by another program. Its earlier days cannot be"
        f" rebuilt, so the trend starts again; the file is kept as {kept}"
    )
