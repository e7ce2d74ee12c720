"""The second step: computing the outdated rows of the other tables. No user's file is opened."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import ceil

from amicus.engine import runner
from amicus.engine.pipeline import Pipeline
from amicus.engine.runner import Frames, Tables
from amicus.engine.tables import tables_of
from amicus.engine.updates import DRAFTS_PER_BATCH
from amicus.errors import ExtensionError
from amicus.fleet.workers import Workers
from amicus.warehouse.manifest import Visit
from amicus.warehouse.store import Warehouse
from amicus.warehouse.tables import THREADS, in_batches


def build(
    warehouse: Warehouse, pipeline: Pipeline, names: Collection[str], workers: Workers
) -> list[str]:
    """Bring these tables up to date, and first any input that is not. Returns those it built."""
    tables = tables_of(pipeline)
    due = [table.name for table in tables.upstream(names, stop=warehouse.is_current)]
    # The clock outdates many more users than changes to files do, so its tables go apart.
    for by_clock in (False, True):
        stage = [name for name in due if tables.depends_on_clock(name) == by_clock]
        if stage and (failures := _build_stage(warehouse, tables, stage, by_clock, workers)):
            _fail(warehouse, failures)
    if due:
        warehouse.commit()
    return due


def _build_stage(
    warehouse: Warehouse, tables: Tables, names: list[str], by_clock: bool, workers: Workers
) -> dict[str, str]:
    """Build the outdated rows, a batch of users at a time. Returns why, for each who failed."""
    built_at, users = min(map(warehouse.built_at, names)), warehouse.users()
    due = {
        key: user.size
        for key, user in users.items()
        if (user.outdated_in if by_clock else user.changed_in) > built_at
    }
    inputs = {each for name in names for each in tables[name].inputs} - set(names)
    mapper = workers(ceil(len(due) / DRAFTS_PER_BATCH) if "profiles" in names else 0)
    as_of, threads = warehouse.metadata.time, ThreadPoolExecutor(THREADS)
    failures: dict[str, str] = {}

    def rows_for(keys: Sequence[str]) -> Frames:
        while True:
            stored = warehouse.rows_of(inputs, [key for key in keys if key not in failures])
            try:
                return runner.build(tables, names, stored, as_of, mapper, threads.map)
            except ExtensionError as error:
                failures.update(error.causes)

    kept = (key for key in users if key not in due)
    with threads:
        warehouse.replace_rows(kept, map(rows_for, in_batches(due, due.__getitem__)))
    return failures


def _fail(warehouse: Warehouse, causes: dict[str, str]) -> None:
    """Like a file that cannot be read, each has no rows, and the next run tries it again."""
    warehouse.remove_rows(causes)
    manifest, visits = dict(warehouse.manifest), dict(warehouse.visits)
    for key, cause in causes.items():
        manifest[key] = manifest[key]._replace(status="not_computed")
        visits[key] = visits.get(key, Visit())._replace(outcome="failed", error=cause)
    warehouse.remember(manifest, visits)
