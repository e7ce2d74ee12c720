"""Writing the stored results to the files that differ."""

import os
import time
from collections.abc import Collection, Iterator
from functools import partial

from more_itertools import chunked

from amicus import limits
from amicus.engine.pipeline import Mapper, Pipeline
from amicus.engine.updates import Results
from amicus.errors import FileError
from amicus.fleet.entry import Entry
from amicus.fleet.extract import FILES_PER_BATCH
from amicus.fleet.files import write_files
from amicus.fleet.logs import report_progress
from amicus.fleet.warehouse import Warehouse
from amicus.fleet.workers import workers
from amicus.settings import Settings
from amicus.sqlite import wiping
from amicus.sqlite.connection import Connection
from amicus.store import on_demand
from amicus.userfile.publish import refresh
from amicus.userfile.targets import Target

_USERS_AT_ONCE = 2_500  # Whose results are in memory.


def write_back(
    warehouse: Warehouse, pipeline: Pipeline, settings: Settings, targets: Collection[Target]
) -> None:
    """Write these targets from their tables, and note in the manifest what became of each file."""
    manifest, as_of = warehouse.manifest, warehouse.ledger.time
    due = [
        entry
        for key, entry in manifest.items()
        if entry.can_be_written
        and settings.user in (None, key)
        and (settings.force or entry.valid_until <= as_of.timestamp())
    ]

    def with_results(entries: list[Entry]) -> Iterator[tuple[Entry, Results]]:
        for some in chunked(entries, _USERS_AT_ONCE):
            rows = {t.name: warehouse.rows_of(t.made_from, some) for t in targets}
            by_user = {name: rows[name].rows_by_key("user_key") for name in rows}
            for entry in some:
                yield entry, {name: by_user[name].get(entry.user_key, []) for name in rows}

    def write(entries: list[Entry], mapper: Mapper, deadline: float) -> list[Entry]:
        work = partial(write_files, pipeline, settings, as_of, warehouse.dry_run, deadline)
        done = list[Entry]()
        for batch in mapper(work, chunked(with_results(entries), FILES_PER_BATCH)):
            done += batch
            report_progress("Writing", len(done), len(entries))
        manifest.update((entry.user_key, entry) for entry in done)
        return done

    with workers(settings, warehouse.workspace.work) as mapper:
        locked = [entry for entry in write(due, mapper, deadline=0) if entry.outcome == "locked"]
    write(locked, map, deadline=time.time() + limits.LOCK_WAIT_SECONDS)
    for entry in (manifest[entry.user_key] for entry in due):
        if entry.outcome == "changed":
            _retry(entry, warehouse, pipeline, settings, targets)
    if due:
        warehouse.store_manifest()
        warehouse.commit()


def _retry(
    entry: Entry,
    warehouse: Warehouse,
    pipeline: Pipeline,
    settings: Settings,
    targets: Collection[Target],
) -> None:
    """Do a file that changed after it was read as a call does: in memory, which is quick.

    The next run reads it again for the warehouse.
    """
    entry.fingerprint, as_of = None, warehouse.ledger.time
    try:
        with Connection(os.fsdecode(entry.path)) as connection:
            compute = partial(on_demand.update, connection, pipeline, settings, as_of, targets)
            update, entry.outcome = refresh(connection, compute, settings)
            if entry.outcome == "stored":
                entry.written = " ".join(update.targets)
                wiping.tidy(connection)
    except FileError as error:
        entry.fail(error)
