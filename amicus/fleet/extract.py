"""Bringing the manifest and the raw tables up to date. Only files that changed are read."""

import time
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from operator import attrgetter
from pathlib import Path

from more_itertools import constrained_batches, flatten

from amicus import code_version, limits, times
from amicus.engine.pipeline import Pipeline
from amicus.engine.raw import raw_tables
from amicus.engine.tables import tables_of
from amicus.errors import FileError
from amicus.fleet.files import read_files
from amicus.fleet.logs import reported
from amicus.fleet.other_warehouses import spread_opt_outs
from amicus.fleet.scan import find_user, scan
from amicus.fleet.workers import workers
from amicus.settings import Settings
from amicus.userfile.extract import Read
from amicus.warehouse import erasures, recorded
from amicus.warehouse.manifest import Entry, Manifest
from amicus.warehouse.store import MANIFEST, Warehouse, in_batches

FILES_PER_BATCH, _BYTES_PER_BATCH = 32, 32 * 2**20
_MANY_USERS = 10  # To lose, before a source that still has some is taken for unmounted.
_EMPTIED = "was a user.db, and now has none of the app's tables; remove it if that is meant"
_CHOICES_LOST = "the person's choices are gone from the file, so what they hid is sent again"
_ROW_STAYS = "opted out, but the cached profile stays, since nothing shows that it is ours"


def extract(warehouse: Warehouse, pipeline: Pipeline, settings: Settings) -> None:
    """Read the files that changed, and fix the warehouse's `as_of`."""
    recorded.require_kept(warehouse.folder, settings)
    source = settings.path()
    found = scan(settings)
    now = times.resolve(None)
    ledger, before = warehouse.ledger, warehouse.manifest
    only = find_user(settings, found) if settings.user is not None else None
    known = before if _is_extracted(warehouse, pipeline, settings) else {}
    manifest = warehouse.manifest = {
        key: _carried_over(entry, file)
        for key, file in found.files.items()
        if (entry := known.get(key)) and (only not in (None, file) or entry.vouches_for(file.path))
    }
    due = [file for key, file in found.files.items() if key not in manifest]
    manifest |= {folder.user_key: folder for folder in found.unreadable_folders}

    if due or not known or before.keys() - manifest.keys():
        ledger.number += 1
        _take_in(warehouse, pipeline, settings, due, deadline=0)
    if locked := [file for file in due if manifest[file.user_key].outcome == "locked"]:
        _take_in(warehouse, pipeline, settings, locked, time.time() + limits.LOCK_WAIT_SECONDS)
    for file in due:
        _compare(manifest[file.user_key], before.get(file.user_key), settings)
    users_before = [key for key, entry in before.items() if entry.was_user]
    warehouse.gone = [key for key in users_before if key not in manifest]
    if not settings.accept_removals:
        _require_mounted(source, len(users_before), len(warehouse.gone), manifest)

    warehouse.manifest = dict(sorted(manifest.items()))
    warehouse.keep_only(tables_of(pipeline))
    _advance(warehouse, pipeline, times.resolve(settings.as_of or now))
    ledger.source = str(source.resolve())
    ledger.run = warehouse.run
    ledger.read_at = int(now.timestamp())
    ledger.read_with = _read_with(pipeline, settings)
    ledger.users_before = len(users_before)
    ledger.passed_over = found.count_passed_over()
    warehouse.commit()
    if not warehouse.dry_run:
        recorded.record(warehouse.folder, settings)
        erasures.hold_in(settings.warehouse, source, found.erased)
        spread_opt_outs(warehouse.folder, manifest.values())


def catch_up(warehouse: Warehouse, pipeline: Pipeline, settings: Settings) -> None:
    """Make the stored extraction fit these settings. Files are read only if it is not whole."""
    ledger = warehouse.ledger
    as_of = settings.time() if settings.as_of else ledger.time
    if not _is_extracted(warehouse, pipeline, settings):
        extract(warehouse, pipeline, settings)
    elif (as_of, pipeline.version) != (ledger.time, ledger.version):
        _advance(warehouse, pipeline, as_of)
        ledger.run = ""
        warehouse.commit()


def _is_extracted(warehouse: Warehouse, pipeline: Pipeline, settings: Settings) -> bool:
    """Whether the manifest and the raw tables are whole, and were read as these settings would."""
    names = (MANIFEST, *tables_of(pipeline).extracted)
    is_whole = all([warehouse.is_current(name) for name in names])  # noqa: C419 - each may warn
    return is_whole and warehouse.ledger.read_with == _read_with(pipeline, settings)


def _read_with(pipeline: Pipeline, settings: Settings) -> str:
    asked = settings.require_opt_in, settings.app_compat, settings.write_back
    return code_version.digest(pipeline.code_version, asked)


def _take_in(
    warehouse: Warehouse, pipeline: Pipeline, settings: Settings, due: list[Entry], deadline: float
) -> None:
    """Read files into the manifest, and put their rows beside those of the users already in it."""
    manifest = warehouse.manifest
    batches = list(
        constrained_batches(due, _BYTES_PER_BATCH, FILES_PER_BATCH, attrgetter("file_size"), False)
    )

    def users() -> Iterator[tuple[str, Read]]:
        read = mapper(partial(read_files, pipeline, settings, warehouse.work, deadline), batches)
        for entry, found in reported("Reading", flatten(read), len(due)):
            manifest[entry.user_key] = entry
            if found:
                yield entry.user_key, found

    with workers(settings, warehouse.work, len(batches)) as mapper:
        by_size = in_batches(users(), size=lambda user: manifest[user[0]].size)
        tables = (raw_tables(pipeline.sources, dict(batch)) for batch in by_size)
        warehouse.replace_rows(warehouse.users(), tables)


def _advance(warehouse: Warehouse, pipeline: Pipeline, as_of: datetime) -> None:
    """Give a new number to each user whose results may differ at `as_of`, and save the manifest."""
    ledger = warehouse.ledger
    tables = tables_of(pipeline)
    now = int(as_of.timestamp())
    follows_clock = now != ledger.as_of and any(table.follows_clock for table in tables.values())
    is_all = pipeline.version != ledger.version or now < ledger.as_of or follows_clock
    due = [user for user in warehouse.users() if is_all or user.valid_until <= now]
    if due or is_all:
        ledger.number += 1
    for entry in due:
        entry.outdated_in, entry.valid_until = ledger.number, 0
        if not entry.changed_in or pipeline.version != ledger.version:  # It has none if just read.
            entry.changed_in = ledger.number
    ledger.as_of, ledger.version = now, pipeline.version
    warehouse.mark_current(tables.extracted)
    warehouse.store_manifest()


def _carried_over(entry: Entry, file: Entry) -> Entry:
    entry.read, entry.opened, entry.written, entry.note = False, False, "", None
    entry.path, entry.identity = file.path, file.identity
    return entry


def _compare(entry: Entry, old: Entry | None, settings: Settings) -> None:
    """Judge a file that was just read by what it was before."""
    if entry.can_be_written:
        if old and old.state_json and old.state.choices().hidden and not entry.state.stored.choices:
            entry.note = _CHOICES_LOST
        if entry.status == "opted_out" and entry.state.has_other_row and settings.write_back:
            entry.note = _ROW_STAYS
    elif old and old.was_user:
        entry.error = _EMPTIED if entry.status == "other_database" else entry.error
        entry.status, entry.was_user = "unreadable", True
        entry.state_json = old.state_json and old.state.choices_only().to_json()
    elif entry.user_key == settings.user or not settings.path().is_dir():
        entry.status = "unreadable"
    elif entry.status == "other_database":
        entry.outcome, entry.error = "stored", None


def _require_mounted(source: Path, before: int, lost: int, manifest: Manifest) -> None:
    has_none = not any(entry.was_user for entry in manifest.values())
    if lost and (has_none or (lost >= _MANY_USERS and 2 * lost > before)):
        raise FileError(
            source,
            f"{lost:,} of its {before:,} users have gone, so it is taken for unmounted and"
            " nothing was changed; if they were meant to go, run again with --accept-removals",
        )
