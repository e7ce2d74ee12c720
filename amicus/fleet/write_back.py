"""The third step: writing the stored results to the files that differ."""

import time
from collections.abc import Collection, Iterator
from functools import partial
from math import ceil

from more_itertools import chunked, flatten

from amicus import limits
from amicus.engine.pipeline import Pipeline
from amicus.engine.runner import Frames
from amicus.errors import ExtensionError, FileError
from amicus.fleet.extract import snapshots_of
from amicus.fleet.files import (
    FILES_PER_BATCH,
    Done,
    SnapshotRow,
    ToWrite,
    failed,
    seconds_until,
    write_files,
)
from amicus.fleet.progress import Progress, counted
from amicus.fleet.workers import Workers
from amicus.settings import Settings
from amicus.sqlite.connection import Connection
from amicus.store import on_demand
from amicus.userfile import visit
from amicus.userfile.publish import refresh
from amicus.userfile.targets import Target
from amicus.warehouse.manifest import Manifest, Visit
from amicus.warehouse.store import Warehouse
from amicus.warehouse.tables import SNAPSHOTS, in_batches


def write_back(
    warehouse: Warehouse,
    pipeline: Pipeline,
    settings: Settings,
    targets: Collection[Target],
    workers: Workers,
    progress: Progress,
) -> None:
    """Write these targets from their tables, and remember what became of each file."""
    due = {
        key: file
        for key, file in warehouse.manifest.items()
        if file.can_be_written
        and settings.user in (None, key)
        and (settings.force or file.is_due(warehouse.metadata.as_of))
    }
    if not due:
        return
    task = partial(write_files, pipeline, settings, warehouse.metadata.time, warehouse.dry_run)
    batches = chunked(_with_results(warehouse, targets, due), FILES_PER_BATCH)
    results = flatten(workers(ceil(len(due) / FILES_PER_BATCH))(task, batches))
    what = "Writing" if settings.write_back and not warehouse.dry_run else "Comparing"
    done = _store_snapshots(warehouse, due, counted(results, what, len(due), progress))

    manifest, visits = dict(warehouse.manifest), dict(warehouse.visits)
    deadline = time.time() + limits.LOCK_WAIT_SECONDS  # Locked files share one wait.
    for file in done:
        if file.visit.outcome in ("locked", "changed"):
            is_locked = file.visit.outcome == "locked"
            wait = seconds_until(deadline) if is_locked else limits.LOCK_WAIT_SECONDS
            file = _retry(file, warehouse, pipeline, settings, targets, wait)
        earlier = visits.get(file.key, Visit())
        manifest[file.key] = file.known
        visits[file.key] = file.visit._replace(
            was_read=earlier.was_read,
            was_opened=earlier.was_opened or file.visit.was_opened,
            note=earlier.note,
        )
    warehouse.remember(manifest, visits)
    warehouse.commit()


def _store_snapshots(warehouse: Warehouse, due: Manifest, files: Iterator[Done]) -> list[Done]:
    """Keep what each file now holds. Returns the files without it, to spare memory."""
    done = list[Done]()

    def frames() -> Iterator[Frames]:
        for some in in_batches(files, size=lambda file: 0):
            done.extend(file._replace(snapshot=None) for file in some)
            yield snapshots_of(some)

    warehouse.replace_rows((key for key in warehouse.manifest if key not in due), frames())
    return done


def _with_results(
    warehouse: Warehouse, targets: Collection[Target], due: Manifest
) -> Iterator[ToWrite]:
    for keys in in_batches(due, size=lambda key: due[key].size):
        tables = warehouse.rows_of([SNAPSHOTS, *(target.made_from for target in targets)], keys)
        snapshots = {key: SnapshotRow(*rest) for key, *rest in tables[SNAPSHOTS].iter_rows()}
        rows = {t.name: tables[t.made_from].rows_by_key("user_key") for t in targets}
        for key in keys:
            results = {name: rows[name].get(key, []) for name in rows}
            was_read = key in warehouse.visits and warehouse.visits[key].was_read
            yield ToWrite(key, due[key], snapshots[key], results, was_read)


def _retry(
    file: Done,
    warehouse: Warehouse,
    pipeline: Pipeline,
    settings: Settings,
    targets: Collection[Target],
    wait: float,
) -> Done:
    """Compute a busy file's results afresh in memory, and write them. The next run reads it."""
    as_of, opened = warehouse.metadata.time, Visit(was_opened=True)
    try:
        with Connection(file.known.identity.path, timeout=wait) as connection:
            compute = partial(on_demand.update, connection, pipeline, settings, as_of, targets)
            update, outcome = refresh(connection, compute, settings)
            if outcome == "stored":
                outcome = visit.finish(connection, update.state)
    except FileError as error:
        return file._replace(visit=failed(error, opened))
    except ExtensionError as error:
        return file._replace(visit=opened._replace(outcome="failed", error=str(error)))
    written = " ".join(update.targets) if outcome == "stored" else ""
    known = file.known._replace(fingerprint=None)
    return Done(file.key, known, opened._replace(written=written, outcome=outcome))
