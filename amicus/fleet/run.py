"""A run: its steps, in their order. The commands and the assets all come through here."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime

from amicus.engine import builtin, checks
from amicus.engine.pipeline import Pipeline
from amicus.engine.raw import unknown_table_warnings
from amicus.engine.tables import tables_of
from amicus.errors import AmicusError
from amicus.fleet import opt_outs
from amicus.fleet.build import build
from amicus.fleet.clock import set_time
from amicus.fleet.extract import Refreshed, extract, is_extracted
from amicus.fleet.progress import Progress, unwatched
from amicus.fleet.workers import started_on_demand
from amicus.fleet.write_back import write_back
from amicus.report import totals
from amicus.report.stored import record_totals
from amicus.settings import Settings
from amicus.userfile import copies
from amicus.warehouse import recorded
from amicus.warehouse.locating import folder_of, follow_move
from amicus.warehouse.store import Warehouse, locked
from amicus.warehouse.tables import TOTALS

log = logging.getLogger(__name__)


@contextmanager
def started(settings: Settings, *, dry_run: bool = False) -> Iterator[tuple[Warehouse, Pipeline]]:
    """Lock a source's warehouse for `refresh`, unless a setting of its last run is lost.

    Whatever fails after that, opt-outs are carried out and temporary copies go.
    """
    recorded.require_kept(folder_of(settings), settings)
    try:
        pipeline = builtin.load(settings)
        folder = folder_of(settings) if dry_run else follow_move(settings)
        with locked(folder, dry_run=dry_run) as warehouse:
            yield warehouse, pipeline
    except Exception as failure:
        try:
            if not dry_run:
                opt_outs.carry_out(settings)
        except AmicusError as error:
            if str(error) != str(failure):
                log.warning("opt-outs wait for the next run: %s", error)
        raise
    finally:
        copies.remove_abandoned()  # A worker that was stopped leaves its copy.


def refresh(
    warehouse: Warehouse,
    pipeline: Pipeline,
    settings: Settings,
    wanted: Collection[str] | None = None,
    *,
    read_files: bool = True,
    run_id: str = "",
    progress: Progress = unwatched,
) -> Refreshed:
    """Bring the `wanted` tables, write-back targets and totals up to date. Default: all of them.

    Without `read_files`, the last extraction is used if it is whole.
    """
    tables = tables_of(pipeline)
    if wanted is None:
        wanted = [*tables, *(target.name for target in pipeline.targets), TOTALS]
    targets = [target for target in pipeline.targets if target.name in wanted]
    published = [table.name for table in tables.upstream(t.made_from for t in targets)]
    totalled = totals.INPUTS if TOTALS in wanted else ()

    with started_on_demand(settings, warehouse.work) as workers:
        if read_files or not is_extracted(warehouse, pipeline, settings):
            as_of = settings.time()
            extracted = extract(warehouse, pipeline, settings, workers, progress)
            _commit_at(as_of, warehouse, pipeline, settings, run_id)
            _follow_up(warehouse, pipeline)
        else:
            extracted, last = Refreshed([], []), warehouse.metadata
            if settings.as_of and settings.time() != last.time:
                # The run that made the extraction must not publish results for another's time.
                _commit_at(settings.time(), warehouse, pipeline, settings, run_id="")
            elif pipeline.version != last.version:
                _commit_at(last.time, warehouse, pipeline, settings, last.run_id)
        built = build(warehouse, pipeline, [*wanted, *published, *totalled], workers)
        if targets:
            checks.enforce(published, warehouse.scan, pipeline.rules)
            write_back(warehouse, pipeline, settings, targets, workers, progress)
    if totalled and not warehouse.dry_run and record_totals(warehouse):
        built.append(TOTALS)
    return Refreshed([*extracted.tables, *built], extracted.gone)


def _commit_at(
    as_of: datetime, warehouse: Warehouse, pipeline: Pipeline, settings: Settings, run_id: str
) -> None:
    """Fix the time and the settings that the tables are to be built for."""
    set_time(warehouse, pipeline, as_of)
    warehouse.metadata.run_id = run_id
    warehouse.commit()
    if not warehouse.dry_run:
        recorded.record(warehouse.folder, settings)


def _follow_up(warehouse: Warehouse, pipeline: Pipeline) -> None:
    """Pass on what an extraction has found: misspelt tables, and opt-outs."""
    for warning in unknown_table_warnings(pipeline, warehouse.scan("user_files")):
        log.warning(warning)
    if not warehouse.dry_run:
        opt_outs.remove_from_other_warehouses(warehouse.folder, warehouse.manifest)
