"""A run's work on one file: open, read, close; and later open, check, write, close.

Nothing here waits long. A locked file is a `LockedError`, and one that changed since it was read
has the outcome `changed`. The run tries those again after the others.
"""

import logging
import os
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from typing import NamedTuple

from amicus.errors import FileError
from amicus.settings import Settings
from amicus.sqlite import checkpoint, checks, on_disk, presence, transactions, wiping
from amicus.sqlite.connection import Connection
from amicus.sqlite.fingerprint import has_wal_content, of_found, settled
from amicus.sqlite.handle import Handle
from amicus.sqlite.reading import read_bare
from amicus.userfile.extract import FileState, read_state
from amicus.userfile.publish import Outcome, Update, obstacle, publish
from amicus.userfile.rows import SourceRows
from amicus.userfile.sources import Source
from amicus.userfile.targets import Target

log = logging.getLogger(__name__)

MOMENT = 0.1  # Seconds for which a first attempt waits for a lock.
_TEXT_STAYS = "deleted text is still in it; run `amicus chats wipe` on it"
_OPEN_AT_ONCE = 8  # Writing so many takes about as long as timestamps take to settle.


class Snapshot(NamedTuple):
    """What a file holds for as long as it has this fingerprint."""

    state: FileState
    fingerprint: str | None  # None if the file must be read again to find out.
    is_checked: bool = False  # For damage, by our last write.


class Written(NamedTuple):
    outcome: Outcome
    was_opened: bool
    snapshot: Snapshot


class _StillOpen(NamedTuple):
    """A file that we wrote. While it is open, SQLite can tell us whether anyone else has since."""

    handle: Handle
    others_commits: int  # From its revision at our write.
    state: FileState


def read(
    path: str,
    sources: Sequence[Source],
    targets: Sequence[Target],
    *,
    require_opt_in: bool,
    timeout: float,
) -> tuple[Snapshot, SourceRows]:
    """Read a plain file's state, our rows in `targets` and its `sources`. It is left as found."""

    def take(handle: Handle) -> tuple[Snapshot, SourceRows]:
        with transactions.reading(handle, timeout):
            state, rows = read_state(
                handle, lambda _: sources, targets, require_opt_in=require_opt_in
            )
        return Snapshot(state, of_found(handle.found)), rows

    return read_bare(path, take, timeout)


def write_each(
    files: Iterable[tuple[str, Snapshot, Update]], settings: Settings, *, dry_run: bool
) -> list[Written | FileError]:
    """Open only the files that differ, or that a wipe or a killed program has left work in.

    A file gets its new fingerprint only once its timestamps have settled. Rather than wait for
    that, we go on to the next files, and close it a little later.
    """
    results: dict[int, Written | FileError] = {}
    settling = deque[tuple[int, _StillOpen]]()

    def close_all_but(newest: int) -> None:
        while len(settling) > newest:
            place, file = settling.popleft()
            try:
                results[place] = _fingerprint_and_close(file)
            except FileError as error:
                results[place] = error

    try:
        for place, (path, snapshot, update) in enumerate(files):
            try:
                done = _write(path, snapshot, update, settings, dry_run)
            except FileError as error:
                results[place] = error
                continue
            if isinstance(done, Written):
                results[place] = done
            else:
                settling.append((place, done))
                close_all_but(_OPEN_AT_ONCE - 1)
    finally:
        close_all_but(0)
    return [results[place] for place in range(len(results))]


def finish(connection: Connection, state: FileState) -> Outcome:
    """Finish a write. A file that still holds deleted text is deferred, or fails."""
    if wiping.tidy(connection) or not (state.needs_wipe or state.opted_out):
        return "stored"
    if not connection.is_open_elsewhere():
        raise FileError(connection.path, _TEXT_STAYS)
    return "in_use"


def _write(
    path: str, snapshot: Snapshot, update: Update, settings: Settings, dry_run: bool
) -> Written | _StillOpen:
    """Decide whether to open the file at all."""
    nothing_to_do = Written("stored", False, snapshot)
    has_work = update.writes_anything or update.needs_wipe
    if not (has_work or has_wal_content(path)):
        return nothing_to_do
    found = on_disk.check(path)

    def is_open_elsewhere() -> bool:
        return found.wal_size is not None and presence.is_open_elsewhere(found.real)

    if outcome := obstacle(update, settings, is_open_elsewhere):
        # A new stamp or a leftover WAL is not worth a mention.
        matters = update.targets or update.state.needs_wipe
        return Written(outcome, False, snapshot) if matters else nothing_to_do
    if cause := on_disk.why_unwritable(found):
        if has_work:
            raise FileError(path, cause)
        return nothing_to_do
    if dry_run:
        return Written("stored", False, snapshot._replace(state=_after(update)))
    with ExitStack() as closer:
        handle = closer.enter_context(closing(Handle(found, "rw", MOMENT)))
        with handle.naming_errors():
            done = _check_and_write(handle, snapshot, update, settings)
        if isinstance(done, _StillOpen):
            closer.pop_all()
        return done


def _check_and_write(
    handle: Handle, snapshot: Snapshot, update: Update, settings: Settings
) -> Written | _StillOpen:
    is_untouched = snapshot.fingerprint and snapshot.fingerprint == of_found(handle.found)
    if not (is_untouched and snapshot.is_checked and update.writes_anything):
        checks.require_sound(handle)  # It reads the whole file.
    if update.writes_anything:
        outcome, seen = publish(handle, update, settings, snapshot.fingerprint)
        if outcome != "stored":
            return Written(outcome, True, snapshot)
        if not update.needs_wipe:
            _empty_wal(handle)
            return _StillOpen(handle, seen.by_others, _after(update))
    # A wipe may renumber rows, and a leftover WAL may hold more than we read: so no fingerprint.
    outcome = finish(Connection(handle), update.state)
    return Written(outcome, True, Snapshot(_after(update), None, is_checked=True))


def _empty_wal(handle: Handle) -> None:
    """The write stands even if this fails. The next run sees the WAL, and tries again."""
    try:
        with handle.naming_errors():
            checkpoint.empty_wal(handle, beside_others=False)
    except FileError as error:
        log.warning("%s: its WAL could not be emptied: %s", handle.path, error.cause)


def _fingerprint_and_close(file: _StillOpen) -> Written:
    # An app's write before the fingerprint shows in the revision, and a later one in the file.
    mark = None
    with closing(file.handle) as handle:
        with suppress(FileError), handle.naming_errors():  # The next run names what is wrong.
            now = settled(on_disk.find(handle.real))
            is_same_file = os.path.samestat(now.file, handle.found.file)
            if is_same_file and transactions.revision(handle).by_others == file.others_commits:
                mark = of_found(now)
        return Written("stored", True, Snapshot(file.state, mark, is_checked=True))


def _after(update: Update) -> FileState:
    return update.state._replace(stored=update.after)
