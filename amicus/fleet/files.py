"""What a worker does: read a batch of files, or write to them. One file never stops the rest.

A worker needs no engine, and a batch may safely run twice.
"""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from amicus import code_version, limits
from amicus.engine.pipeline import Pipeline
from amicus.engine.updates import Results, update_for
from amicus.errors import FileError, LockedError, NotAUserDatabaseError
from amicus.settings import Settings
from amicus.userfile import copies, visit
from amicus.userfile.extract import FileState, Read
from amicus.userfile.parts import Parts
from amicus.userfile.publish import Update
from amicus.userfile.rows import SourceRows
from amicus.userfile.visit import Snapshot, Written
from amicus.warehouse.manifest import Identity, Known, Visit

FILES_PER_BATCH = 32

_EMPTIED = "was a user.db, and now has none of the app's tables; remove it if that is meant"
_LACKS_WAL = "has none of the app's tables; it may be a new install, copied without its -wal"
_CHOICES_LOST = "the person's choices are gone from the file, so what they hid is sent again"
_ROW_STAYS = "opted out, but the cached profile stays, since nothing shows that it is ours"


class SnapshotRow(NamedTuple):
    """A row of the table `file_snapshots`: what we have stored in one file."""

    state_json: str
    is_checked: bool


class ToRead(NamedTuple):
    key: str
    parts: Parts
    before: Known | None


class ToWrite(NamedTuple):
    key: str
    known: Known
    snapshot: SnapshotRow
    results: Results
    was_read: bool  # By this run.


class Done(NamedTuple):
    """What a worker did with one file, and what to remember of it."""

    key: str
    known: Known
    visit: Visit
    snapshot: SnapshotRow | None = None  # Of a user, or someone who has opted out.
    rows: Read | None = None  # Of a user who was read: what the raw tables are made from.


def read_files(
    pipeline: Pipeline, settings: Settings, scratch: Path, deadline: float, files: Sequence[ToRead]
) -> list[Done]:
    """A locked file is waited for until `deadline`, by `time.time()`, or for a moment."""
    return [_read(file, pipeline, settings, scratch, seconds_until(deadline)) for file in files]


def write_files(
    pipeline: Pipeline, settings: Settings, as_of: datetime, dry_run: bool, files: Sequence[ToWrite]
) -> list[Done]:
    """Work out what each file should hold, and write those that differ."""
    planned = []
    for _, known, (state_json, is_checked), results, was_read in files:
        snapshot = Snapshot(FileState.from_json(state_json), known.fingerprint, is_checked)
        update = update_for(snapshot.state, results, pipeline, settings, as_of, was_read)
        planned.append((known.identity.path, snapshot, update))
    if settings.write_back:
        outcomes = visit.write_each(planned, settings, dry_run=dry_run)
    else:
        outcomes = [Written("stored", False, snapshot) for _, snapshot, _ in planned]
    return [
        _after_write(file, update, outcome, pipeline, settings.write_back)
        for file, (*_, update), outcome in zip(files, planned, outcomes, strict=True)
    ]


def failed(error: FileError, before: Visit) -> Visit:
    if isinstance(error, LockedError):  # The wait is shared, so SQLite's own figure misleads.
        cause = f"locked by another program for more than {limits.LOCK_WAIT_SECONDS:g} seconds"
        return before._replace(outcome="locked", error=cause)
    return before._replace(outcome="failed", error=error.cause)


def seconds_until(deadline: float) -> float:
    return max(deadline - time.time(), visit.MOMENT)


def _read(file: ToRead, pipeline: Pipeline, settings: Settings, scratch: Path, wait: float) -> Done:
    parts, is_backup = file.parts, not settings.write_back
    lacks_wal = False
    try:
        with copies.readable(parts, scratch) if is_backup else nullcontext(parts.path) as path:
            try:
                snapshot, rows = visit.read(
                    path,
                    pipeline.sources,
                    pipeline.row_targets,
                    require_opt_in=settings.require_opt_in,
                    timeout=wait,
                )
            except NotAUserDatabaseError:
                lacks_wal = copies.is_one_page(path)
                raise
    except FileError as error:
        return _not_read(file, error, lacks_wal, settings)
    if path != parts.path:  # The copy's fingerprint says nothing of the backup.
        snapshot = snapshot._replace(fingerprint=parts.fingerprint)
    return _was_read(file, snapshot, rows, settings)


def _was_read(file: ToRead, snapshot: Snapshot, rows: SourceRows, settings: Settings) -> Done:
    state, note = snapshot.state, None
    if file.before and file.before.hides_sections and not state.stored.choices:
        note = _CHOICES_LOST
    if state.has_other_row and settings.write_back:
        note = _ROW_STAYS
    known = Known(
        status="opted_out" if state.opted_out else "user",
        was_user=True,
        identity=Identity(file.parts.path, file.parts.inode, state.created),
        fingerprint=snapshot.fingerprint,
        digest=code_version.digest(state.digests, state.consent),
        size=rows.size,
        hides_sections=bool(state.choices().hidden),
        has_turned_off=state.consent == "turned_off",
    )
    return Done(
        file.key,
        known,
        Visit(was_read=True, was_opened=True, note=note),
        SnapshotRow(state.to_json(), is_checked=False),
        None if state.opted_out else (state.choices(settings.app_compat), rows),
    )


def _not_read(file: ToRead, error: FileError, lacks_wal: bool, settings: Settings) -> Done:
    """A database of some other program's is skipped, unless it was a user's or was asked for."""
    before = file.before or Known("unreadable", was_user=False)
    identity = before.identity._replace(path=file.parts.path, inode=file.parts.inode)
    fingerprint = None if isinstance(error, LockedError) else file.parts.fingerprint
    known = Known("unreadable", before.was_user, identity, fingerprint)
    known = known._replace(hides_sections=before.hides_sections)
    opened = Visit(was_read=True, was_opened=True)
    if isinstance(error, NotAUserDatabaseError):
        if not (before.was_user or file.key == settings.user) and settings.path().is_dir():
            note = _LACKS_WAL if lacks_wal else None
            return Done(
                file.key, known._replace(status="other_database"), opened._replace(note=note)
            )
        if lacks_wal or before.was_user:
            error = FileError(error.path, _LACKS_WAL if lacks_wal else _EMPTIED)
    return Done(file.key, known, failed(error, opened))


def _after_write(
    file: ToWrite, update: Update, done: Written | FileError, pipeline: Pipeline, writes_back: bool
) -> Done:
    known = file.known._replace(valid_until=None)
    is_whole = len(file.results) == len(pipeline.targets)
    if isinstance(done, FileError):
        return Done(file.key, known, failed(done, Visit(was_opened=True)), file.snapshot)
    after, is_stored = done.snapshot, done.outcome == "stored"
    known = known._replace(
        fingerprint=after.fingerprint,
        valid_until=update.valid_until if is_stored and is_whole else None,
    )
    written = " ".join(update.targets) if is_stored and writes_back else ""
    state_json = file.snapshot.state_json if after.state == update.state else after.state.to_json()
    return Done(
        file.key,
        known,
        Visit(was_opened=done.was_opened, written=written, outcome=done.outcome),
        SnapshotRow(state_json, after.is_checked),
    )
