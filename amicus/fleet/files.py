"""What a worker does: read a batch of files, or write to them. One file never stops the rest.

A worker needs no engine, and a batch may safely run twice. A locked file is waited for only for a
moment, or until a `deadline` by `time.time()`.
"""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from amicus.engine.pipeline import Pipeline
from amicus.engine.updates import Results, update_for
from amicus.errors import FileError, NotAUserDatabaseError
from amicus.settings import Settings
from amicus.sqlite import on_disk, wiping
from amicus.sqlite.connection import Connection
from amicus.sqlite.fingerprint import fingerprint, has_wal_content
from amicus.sqlite.reading import read_file
from amicus.userfile.copies import opened_copy
from amicus.userfile.extract import FileState, Read, extract
from amicus.userfile.publish import Update, obstacle, publish
from amicus.warehouse.manifest import Entry

_TEXT_STAYS = "deleted text is still in it; run `amicus chats wipe` on it"
_MOMENT = 0.1
_OPEN_AT_ONCE = 4  # A written file stays open until its timestamps have had time to settle.


def read_files(
    pipeline: Pipeline, settings: Settings, scratch: Path, deadline: float, files: Sequence[Entry]
) -> list[tuple[Entry, Read | None]]:
    """Give each file's entry and, if it is a user's, what the raw tables are made from."""
    read = partial(
        extract,
        sources=lambda state: pipeline.sources,
        copies=pipeline.copies,
        require_opt_in=settings.require_opt_in,
    )
    results = []
    for file in files:
        entry, found = replace(file, read=True, opened=True), None
        entry.fingerprint = fingerprint(file.path, wait=True)
        try:
            if settings.write_back:
                state, rows = read_file(file.path, read, timeout=until(deadline))
            else:
                with opened_copy(file.path, scratch, until(deadline)) as connection:
                    state, rows = read(connection)
        except FileError as error:
            entry.fail(error)
            if isinstance(error, NotAUserDatabaseError):
                entry.status = "other_database"
        else:
            entry.hold(state)
            entry.size = rows.size
            found = None if state.opted_out else (state.choices(settings.app_compat), rows)
        results.append((entry, found))
    return results


def write_files(
    pipeline: Pipeline,
    settings: Settings,
    as_of: datetime,
    dry_run: bool,
    files: Sequence[tuple[Entry, Results]],
) -> list[Entry]:
    """Open only the files that differ, or that a wipe or a killed program has left work in."""
    with ExitStack() as batch:
        recent = deque[ExitStack]()
        for entry, results in files:
            if len(recent) == _OPEN_AT_ONCE:
                recent.popleft().close()
            recent.append(open_files := batch.enter_context(ExitStack()))
            update = update_for(entry.state, results, pipeline, settings, as_of, entry.read)
            entry.outcome, entry.error, entry.valid_until = "stored", None, 0
            try:
                if settings.write_back:
                    _write(entry, update, settings, dry_run, open_files)
            except FileError as error:
                entry.fail(error)
            if entry.outcome == "stored" and len(results) == len(pipeline.targets):
                entry.valid_until = update.valid_until
    return [entry for entry, _ in files]


def _write(
    entry: Entry, update: Update, settings: Settings, dry_run: bool, open_files: ExitStack
) -> None:
    path, state = entry.path, update.state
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
        connection = open_files.enter_context(Connection(path, timeout=_MOMENT))
        if not update.writes_anything:
            connection.require_sound()
        (others_commits, _) = connection.revision()
        entry.outcome = publish(connection, update, settings, entry.fingerprint, entry.is_checked)
        if entry.outcome != "stored":
            return
        is_same = update.writes_anything and not (state.needs_wipe or state.opted_out)
        entry.fingerprint, entry.is_checked = None, True
        tidy(entry, connection, state)
        if is_same:  # A wipe may renumber rows, so that file is read again.
            open_files.callback(_note_fingerprint, entry, connection, others_commits)
    entry.written = " ".join(update.targets) if entry.outcome == "stored" else ""
    entry.hold(state._replace(stored=update.after))


def tidy(entry: Entry, connection: Connection, state: FileState) -> None:
    """Finish a write. A file that still holds deleted text is deferred, or fails."""
    if not wiping.tidy(connection) and (state.needs_wipe or state.opted_out):
        if not connection.is_open_elsewhere():
            raise FileError(entry.path, _TEXT_STAYS)
        entry.outcome = "in_use"


def _note_fingerprint(entry: Entry, connection: Connection, others_commits: int) -> None:
    # An app's write before the fingerprint shows in the revision, and a later one changes the file.
    found = fingerprint(connection.path, wait=True)
    with suppress(FileError):  # The next run opens the file, and names what is wrong.
        if found and connection.revision()[0] == others_commits:
            entry.fingerprint = found


def until(deadline: float) -> float:
    return max(deadline - time.time(), _MOMENT)
