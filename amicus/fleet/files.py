"""What a worker does: read a batch of files, or write to them. One file never stops the rest.

A worker needs no engine, and a batch may safely run twice. A file that is locked is waited for
until `deadline`, by `time.time()`, and for a moment in any case.
"""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from amicus import limits
from amicus.engine.pipeline import Pipeline
from amicus.engine.updates import update_for
from amicus.errors import FileError, LockedError, NotAUserDatabaseError
from amicus.fleet.entry import FOR_EVER, Entry
from amicus.fleet.scan import File
from amicus.profile import cache
from amicus.profile.draft import Draft
from amicus.settings import Settings
from amicus.sqlite import on_disk, wiping
from amicus.sqlite.connection import Connection
from amicus.sqlite.fingerprint import fingerprint, has_wal_content
from amicus.sqlite.reading import read_file
from amicus.userfile.copies import opened_copy
from amicus.userfile.extract import FileState, extract
from amicus.userfile.publish import Update, obstacle, publish
from amicus.userfile.rows import SourceRows
from amicus.userfile.stored import Rows

_MOMENT = 0.1


class Job(NamedTuple):
    """One file, and its results for the targets that are being written."""

    entry: Entry
    draft: Draft | None
    copies: dict[str, Rows]


def read_files(
    pipeline: Pipeline, settings: Settings, scratch: Path, deadline: float, files: Sequence[File]
) -> list[tuple[Entry, SourceRows]]:
    results = []
    for file in files:
        entry, rows = Entry.of(file, fingerprint(file.path, wait=True)), SourceRows()
        try:
            state, rows = _read(file.path, pipeline, settings, scratch, _until(deadline))
        except FileError as error:
            fail(entry, error)
            if isinstance(error, NotAUserDatabaseError):
                entry.status = "other_database"
        else:
            entry.hold(state)
            entry.size = rows.size
        results.append((entry, rows))
    return results


def write_files(
    pipeline: Pipeline,
    settings: Settings,
    as_of: datetime,
    dry_run: bool,
    deadline: float,
    jobs: Sequence[Job],
) -> list[Entry]:
    """Open only the files that differ, or that a wipe or a killed program has left work in."""
    with ExitStack() as open_files:
        for entry, draft, copies in jobs:
            state = FileState.from_json(entry.state)
            update = update_for(state, draft, copies, pipeline, settings, as_of, entry.read)
            entry.outcome, entry.error = "stored", None
            try:
                _write(entry, update, settings, dry_run, _until(deadline), open_files)
            except FileError as error:
                fail(entry, error)
            is_whole = state.opted_out or (draft and len(copies) == len(pipeline.copies))
            if entry.outcome == "stored" and is_whole:
                row, changes_at = update.after.row, draft and draft.changes_at
                entry.valid_until = cache.valid_until(row, changes_at or None) if row else FOR_EVER
            elif entry.outcome != "stored":
                entry.valid_until = 0
    return [job.entry for job in jobs]


def fail(entry: Entry, error: FileError) -> None:
    entry.outcome, entry.error = "failed", error.cause
    if isinstance(error, LockedError):
        waited = f"{limits.LOCK_WAIT_SECONDS:g} seconds"
        entry.outcome, entry.error = "locked", f"locked by another program for more than {waited}"


def _read(
    path: str, pipeline: Pipeline, settings: Settings, scratch: Path, timeout: float
) -> tuple[FileState, SourceRows]:
    read = partial(
        extract,
        sources=lambda state: pipeline.sources,
        copies=pipeline.copies,
        require_opt_in=settings.require_opt_in,
    )
    if not settings.write_back:
        with opened_copy(path, scratch, timeout) as connection:
            return read(connection)
    return read_file(path, read, timeout=timeout)


def _write(
    entry: Entry,
    update: Update,
    settings: Settings,
    dry_run: bool,
    timeout: float,
    open_files: ExitStack,
) -> None:
    path, state = os.fsdecode(entry.path), update.state
    matters = bool(update.targets) or state.needs_wipe
    if not (matters or update.writes_anything or has_wal_content(path)):
        return
    if found := obstacle(path, update, settings):
        entry.outcome = found if matters else "stored"
        return
    if cause := on_disk.check(path, may_create=False):
        if update.writes_anything or state.needs_wipe:
            raise FileError(path, cause)
        return
    if not dry_run:
        entry.opened = True
        connection = open_files.enter_context(Connection(path, timeout=timeout))
        if not update.writes_anything:
            connection.require_sound()
        (others_commits, _) = connection.revision()
        entry.outcome = publish(connection, update, settings, entry.fingerprint, entry.is_checked)
        if entry.outcome != "stored":
            return
        is_same = update.writes_anything and not (state.needs_wipe or state.opted_out)
        entry.fingerprint, entry.is_checked = None, True
        if not wiping.tidy(connection) and state.needs_wipe:
            entry.outcome = "in_use"
        elif is_same:  # A wipe may renumber rows, so that file is read again.
            # Once the batch is done, by when the file's timestamps have had time to settle.
            open_files.callback(_note_fingerprint, entry, connection, others_commits)
    entry.written = " ".join(update.targets) if entry.outcome == "stored" else ""
    entry.hold(state._replace(stored=update.after))


def _note_fingerprint(entry: Entry, connection: Connection, others_commits: int) -> None:
    # An app's write before the fingerprint shows in the revision, and a later one changes the file.
    found = fingerprint(connection.path, wait=True)
    with suppress(FileError):  # The next run opens the file, and names what is wrong.
        if found and connection.revision()[0] == others_commits:
            entry.fingerprint = found


def _until(deadline: float) -> float:
    return max(deadline - time.time(), _MOMENT)
