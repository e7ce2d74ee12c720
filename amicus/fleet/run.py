"""A run's steps: extract, build, check, write back. The assets and the commands call these."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from math import ceil
from operator import attrgetter

from more_itertools import partition

from amicus.engine import checks, runner
from amicus.engine.pipeline import Pipeline
from amicus.engine.profiles import DRAFTS_PER_BATCH
from amicus.engine.runner import Tables
from amicus.engine.tables import tables_of
from amicus.fleet.extract import catch_up, extract
from amicus.fleet.other_warehouses import folder_of
from amicus.fleet.workers import workers
from amicus.fleet.write_back import write_back
from amicus.settings import Settings
from amicus.userfile.targets import Target
from amicus.warehouse import lock
from amicus.warehouse.store import Warehouse, in_batches


@contextmanager
def opened(settings: Settings, *, run: str = "", dry_run: bool = False) -> Iterator[Warehouse]:
    """Open a source's warehouse, once other runs on it are done, and hold its lock."""
    with lock.claimed(folder := folder_of(settings)):
        yield Warehouse(folder, run=run, dry_run=dry_run)


def refresh(warehouse: Warehouse, pipeline: Pipeline, settings: Settings) -> None:
    """Take every step, as Dagster's `refresh_all` does."""
    extract(warehouse, pipeline, settings)
    build(warehouse, pipeline, settings, tables_of(pipeline))
    write(warehouse, pipeline, settings, pipeline.targets)


def build(
    warehouse: Warehouse, pipeline: Pipeline, settings: Settings, names: Collection[str]
) -> None:
    """Bring these tables up to date, and first any input that is not."""
    catch_up(warehouse, pipeline, settings)
    tables = tables_of(pipeline)
    due = [table.name for table in tables.upstream(names, stop=warehouse.is_current)]
    timed = [name for name in due if any(table.uses_clock for table in tables.upstream([name]))]
    # The clock outdates many more users than changes to files do, so its tables go apart.
    for by_clock in (False, True):
        if stage := [name for name in due if (name in timed) == by_clock]:
            _update(warehouse, tables, settings, stage, by_clock)
    if due:
        warehouse.commit()


def write(
    warehouse: Warehouse, pipeline: Pipeline, settings: Settings, targets: Collection[Target]
) -> None:
    """Check the tables behind these targets, and write them."""
    names = [table.name for table in tables_of(pipeline).upstream(t.made_from for t in targets)]
    build(warehouse, pipeline, settings, names)
    checks.enforce(names, warehouse.scan, pipeline.rules)
    write_back(warehouse, pipeline, settings, targets)


def _update(
    warehouse: Warehouse, tables: Tables, settings: Settings, names: list[str], by_clock: bool
) -> None:
    """Build these tables' outdated rows, a batch of users at a time, from the stored inputs."""
    as_of = warehouse.ledger.time
    built_at = min(map(warehouse.built_at, names))
    number = attrgetter("outdated_in" if by_clock else "changed_in")
    kept, due = map(list, partition(lambda user: number(user) > built_at, warehouse.users()))
    inputs = {each for name in names for each in tables[name].inputs} - set(names)
    drafts = ceil(len(due) / DRAFTS_PER_BATCH) if "profiles" in names else 0
    stored = (warehouse.rows_of(inputs, users) for users in in_batches(due, attrgetter("size")))
    with workers(settings, warehouse.work, drafts) as mapper:
        built = (runner.build(tables, names, frames, as_of, mapper) for frames in stored)
        warehouse.replace_rows(kept, built)
