"""A run's work inside a Dagster step, with its warnings and progress in the step's log."""

import logging
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

import dagster as dg

from amicus.assets.resources import Mount
from amicus.engine.pipeline import Pipeline
from amicus.engine.tables import tables_of
from amicus.errors import UnmountedError
from amicus.fleet import run
from amicus.fleet.extract import Refreshed
from amicus.fleet.progress import Progress
from amicus.warehouse.store import Warehouse
from amicus.warehouse.tables import TOTALS

_LOG_EVERY_SECONDS = 5


@contextmanager
def refreshed(
    context: dg.OpExecutionContext, mount: Mount, wanted: Collection[str]
) -> Iterator[tuple[Warehouse, Pipeline, Refreshed]]:
    """Refresh a step's assets, and keep the source's lock for the block.

    Yield no Dagster event inside: a failure could then leave the lock with the generator.
    """
    with (
        _warnings_logged(context),
        run.started(settings := mount.resource(context).settings()) as (warehouse, pipeline),
    ):
        tables, targets = tables_of(pipeline), {target.name for target in pipeline.targets}
        if lost := set(wanted) - {*tables, *targets, TOTALS}:
            raise dg.Failure(f"This run's rules have no {min(lost)}: reload the code location.")
        selected = {key.path[-1] for key in context.selected_asset_keys}
        extracted_by = warehouse.metadata.run_id
        if extracted_by in (context.run.parent_run_id, context.run.root_run_id):
            settings = replace(settings, as_of=settings.as_of or str(warehouse.metadata.time))
        # No file is written from what another run has read, even one that this run re-executes.
        must_read = bool(selected & targets) and extracted_by != context.run.run_id
        try:
            done = run.refresh(
                warehouse,
                pipeline,
                settings,
                wanted,
                read_files=must_read or not selected.isdisjoint(tables.extracted),
                run_id=context.run.run_id,
                progress=_progress(context),
            )
        except UnmountedError as error:
            remedy = "set accept_removals: true in the launchpad"
            raise dg.Failure(f"{error.path}: {error.advised(remedy)}") from error
        yield warehouse, pipeline, done


def _progress(context: dg.OpExecutionContext) -> Progress:
    next_line = time.monotonic() + _LOG_EVERY_SECONDS

    def log(what: str, done: int, total: int) -> None:
        nonlocal next_line
        if done == total or time.monotonic() >= next_line:
            context.log.info(f"{what}: {done} of {total} files")
            next_line = time.monotonic() + _LOG_EVERY_SECONDS

    return log


class _ToStepLog(logging.Handler):
    def __init__(self, context: dg.OpExecutionContext) -> None:
        super().__init__(logging.WARNING)
        self._context, self._thread = context, threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:  # Other steps may run in this process.
            self._context.log.warning(record.getMessage())


@contextmanager
def _warnings_logged(context: dg.OpExecutionContext) -> Iterator[None]:
    ours, handler = logging.getLogger("amicus"), _ToStepLog(context)
    ours.addHandler(handler)
    try:
        yield
    finally:
        ours.removeHandler(handler)
