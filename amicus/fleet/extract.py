"""The first step: reading the files that changed into the manifest and the raw tables."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl
from more_itertools import constrained_batches, flatten

from amicus import code_version, home, limits, times
from amicus.engine.pipeline import Pipeline
from amicus.engine.raw import raw_tables
from amicus.engine.runner import Frames
from amicus.engine.tables import tables_of
from amicus.errors import UnmountedError
from amicus.fleet.files import FILES_PER_BATCH, Done, ToRead, read_files
from amicus.fleet.progress import Progress, counted
from amicus.fleet.scan import Scan, find_user, scan, why_unmounted
from amicus.fleet.workers import Workers
from amicus.settings import Settings
from amicus.userfile.parts import parts_of, plain_name
from amicus.warehouse import erasures
from amicus.warehouse.locating import scopes_of
from amicus.warehouse.manifest import Known, Manifest, Visit, Visits
from amicus.warehouse.store import Warehouse
from amicus.warehouse.tables import MANIFEST, SNAPSHOTS, in_batches

_PER_BATCH = 32 * 2**20, FILES_PER_BATCH  # The most bytes of files, and the most files.


class Refreshed(NamedTuple):
    tables: list[str]  # Those whose rows were read or computed.
    gone: list[str]  # Users whose files have gone. No table keeps their keys.


def extract(
    warehouse: Warehouse,
    pipeline: Pipeline,
    settings: Settings,
    workers: Workers,
    progress: Progress,
) -> Refreshed:
    """Replace the rows of each file that changed. Nothing is committed."""
    began, found, before = times.resolve(None), scan(settings), warehouse.manifest
    is_whole = is_extracted(warehouse, pipeline, settings)
    manifest = _unchanged(before, found, settings) if is_whole else {}
    visits = _still_true(warehouse.visits, manifest)
    due = [ToRead(k, file, before.get(k)) for k, file in found.files.items() if k not in manifest]
    for key, error in found.unreadable_folders.items():
        manifest[key] = Known("unreadable", was_user=False)
        visits[key] = Visit(outcome="failed", error=error)

    def read(files: list[ToRead], wait: float) -> list[str]:
        task = partial(read_files, pipeline, settings, home.copies(), time.time() + wait)
        batches = list(constrained_batches(files, *_PER_BATCH, get_len=_file_size, strict=False))
        results = flatten(workers(len(batches))(task, batches))
        kept = [key for key, file in manifest.items() if file.can_be_written]
        tables, done = _store(
            warehouse, pipeline, kept, counted(results, "Reading", len(files), progress)
        )
        manifest.update((file.key, file.known) for file in done)
        visits.update((file.key, file.visit) for file in done)
        return tables

    tables = []
    if due or not is_whole or not before.keys() <= manifest.keys():
        warehouse.metadata.revision += 1
        tables = read(due, wait=0)
    if locked := [
        _seen_again(file, settings) for file in due if visits[file.key].outcome == "locked"
    ]:
        read(locked, wait=limits.LOCK_WAIT_SECONDS)  # They share it, after the others are read.

    users_before = [key for key, file in before.items() if file.was_user]
    gone = [key for key in users_before if key not in manifest]
    left = sum(file.was_user for file in manifest.values())
    if not settings.accept_removals and (
        cause := why_unmounted(len(users_before), len(gone), left)
    ):
        raise UnmountedError(settings.path(), cause)

    warehouse.remember({key: manifest[key] for key in sorted(manifest)}, visits)
    warehouse.keep_only(tables_of(pipeline))
    # Their rows go from every table now, however the later steps end.
    off = (key for key, file in manifest.items() if file.status == "opted_out" and key in before)
    if just_left := [key for key in off if before[key].status != "opted_out"]:
        warehouse.remove_rows(just_left)
    metadata = warehouse.metadata
    metadata.source, metadata.read_at = str(settings.path().resolve()), int(began.timestamp())
    metadata.read_with, metadata.users_before = _read_with(pipeline, settings), len(users_before)
    metadata.passed_over, metadata.archives = found.passed_over, found.archives
    if settings.warehouse and found.erased and not warehouse.dry_run:
        erasures.widen(scopes_of(settings), settings.warehouse, found.erased)
    return Refreshed([name for name in tables if name != SNAPSHOTS], gone)


def is_extracted(warehouse: Warehouse, pipeline: Pipeline, settings: Settings) -> bool:
    """Whether the manifest and the raw tables are whole, and were read as these settings would."""
    names = (MANIFEST, SNAPSHOTS, *tables_of(pipeline).extracted)
    is_whole = all([warehouse.is_current(name) for name in names])  # noqa: C419 - each may warn
    return is_whole and warehouse.metadata.read_with == _read_with(pipeline, settings)


def snapshots_of(files: Sequence[Done]) -> Frames:
    rows = [(file.key, *file.snapshot) for file in files if file.snapshot]
    columns = {"user_key": pl.String, "state_json": pl.String, "is_checked": pl.Boolean}
    return {SNAPSHOTS: pl.DataFrame(rows, columns, orient="row")}


def _read_with(pipeline: Pipeline, settings: Settings) -> str:
    asked = settings.require_opt_in, settings.app_compat, settings.write_back
    return code_version.digest(pipeline.code_version, asked)


def _unchanged(before: Manifest, found: Scan, settings: Settings) -> Manifest:
    """Pick the files that need not be read. One that failed is always tried again."""
    if settings.user is not None:
        find_user(settings, found)
    kept = {}
    for key, file in found.files.items():
        if known := before.get(key):
            has_failed = known.status in ("unreadable", "not_computed")
            if settings.user not in (None, key) or (known.is_unchanged(file) and not has_failed):
                if known.identity.path != file.path:  # Its folder was moved.
                    known = known._replace(identity=known.identity._replace(path=file.path))
                kept[key] = known
    return kept


def _still_true(visits: Visits, unchanged: Manifest) -> Visits:
    """Keep what still holds of the last run: a file that is not read stays failed or deferred."""
    kept = {}
    for key in visits.keys() & unchanged.keys():
        visit = visits[key]
        note = visit.note if unchanged[key].status == "other_database" else None
        if note or visit.outcome != "stored":
            kept[key] = Visit(outcome=visit.outcome, error=visit.error, note=note)
    return kept


def _seen_again(file: ToRead, settings: Settings) -> ToRead:
    """The app may have closed the file since the scan, and its WAL has then gone."""
    parts = parts_of(plain_name(file.parts.path), is_backup=not settings.write_back)
    return file._replace(parts=parts or file.parts)


def _file_size(file: ToRead) -> int:
    return file.parts.size


def _store(
    warehouse: Warehouse, pipeline: Pipeline, kept: list[str], files: Iterator[Done]
) -> tuple[list[str], list[Done]]:
    """Put these files' rows beside those of the `kept` users. Returns the tables, and the files."""
    revision, done = warehouse.metadata.revision, list[Done]()

    def frames() -> Iterator[Frames]:
        for some in in_batches(files, size=lambda file: file.known.size):
            for key, known, visit, *_ in some:  # Without their rows, which would fill the memory.
                known = known._replace(changed_in=revision, outdated_in=revision)
                done.append(Done(key, known, visit))
            rows = {file.key: file.rows for file in some if file.rows}
            yield raw_tables(pipeline.sources, rows) | snapshots_of(some)

    return warehouse.replace_rows(kept, frames()), done
