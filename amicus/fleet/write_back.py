"""Writing the stored results to the files that differ."""

import time
from collections.abc import Callable, Collection, Iterator
from functools import partial
from math import ceil

from more_itertools import chunked, flatten

from amicus import limits
from amicus.engine.pipeline import Pipeline
from amicus.engine.updates import Results
from amicus.errors import FileError
from amicus.fleet.extract import FILES_PER_BATCH
from amicus.fleet.files import tidy, until, write_files
from amicus.fleet.logs import reported
from amicus.fleet.workers import workers
from amicus.settings import Settings
from amicus.sqlite.connection import Connection
from amicus.store import on_demand
from amicus.userfile.publish import Update, refresh
from amicus.userfile.targets import Target
from amicus.warehouse.manifest import Entry
from amicus.warehouse.store import Warehouse, in_batches


def write_back(
    warehouse: Warehouse, pipeline: Pipeline, settings: Settings, targets: Collection[Target]
) -> None:
    """Write these targets from their tables, and note in the manifest what became of each file."""
    as_of = warehouse.ledger.time
    due = [
        entry
        for key, entry in warehouse.manifest.items()
        if entry.can_be_written
        and settings.user in (None, key)
        and (settings.force or entry.valid_until <= as_of.timestamp())
    ]

    def with_results() -> Iterator[tuple[Entry, Results]]:
        for some in in_batches(due, size=lambda entry: entry.size):
            tables = warehouse.rows_of((target.made_from for target in targets), some)
            rows = {t.name: tables[t.made_from].rows_by_key("user_key") for t in targets}
            for entry in some:
                yield entry, {name: rows[name].get(entry.user_key, []) for name in rows}

    def in_memory(connection: Connection) -> Update:
        return on_demand.update(connection, pipeline, settings, as_of, targets)

    write = partial(write_files, pipeline, settings, as_of, warehouse.dry_run)
    with workers(settings, warehouse.work, ceil(len(due) / FILES_PER_BATCH)) as mapper:
        batches = mapper(write, chunked(with_results(), FILES_PER_BATCH))
        what = "Writing" if settings.write_back and not warehouse.dry_run else "Comparing"
        done = list(reported(what, flatten(batches), len(due)))
    deadline = time.time() + limits.LOCK_WAIT_SECONDS  # Locked files share one wait.
    for entry in done:
        if entry.outcome in ("locked", "changed"):
            wait = until(deadline) if entry.outcome == "locked" else limits.LOCK_WAIT_SECONDS
            _retry(entry, in_memory, settings, wait)
        warehouse.manifest[entry.user_key] = entry
    if due:
        warehouse.store_manifest()
        warehouse.commit()


def _retry(entry: Entry, compute: Callable[..., Update], settings: Settings, wait: float) -> None:
    """Do a file that was busy as a call does, in memory. The next run reads it again."""
    try:
        with Connection(entry.path, timeout=wait) as connection:
            update, entry.outcome = refresh(connection, partial(compute, connection), settings)
            entry.fingerprint, entry.error = None, None
            if entry.outcome == "stored":
                tidy(entry, connection, update.state)
            entry.written = " ".join(update.targets) if entry.outcome == "stored" else ""
    except FileError as error:
        entry.fail(error)
