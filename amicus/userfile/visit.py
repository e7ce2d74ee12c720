"""A run's work on one file: open, read, close; and later open, check, write, close."""

from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple

from amicus.errors import FileError
from amicus.settings import Settings
from amicus.sqlite import on_disk, wiping
from amicus.sqlite.connection import Connection
from amicus.sqlite.fingerprint import fingerprint, has_wal_content
from amicus.sqlite.reading import read_file
from amicus.userfile.extract import FileState, extract
from amicus.userfile.publish import Outcome, Update, obstacle, publish
from amicus.userfile.rows import SourceRows
from amicus.userfile.sources import Source
from amicus.userfile.targets import Target

MOMENT = 0.1  # Seconds for which a first attempt waits for a lock.
_TEXT_STAYS = "deleted text is still in it; run `amicus chats wipe` on it"
_OPEN_AT_ONCE = 4  # A written file stays open until its timestamps have had time to settle.


class Snapshot(NamedTuple):
    """What a file holds for as long as it has this fingerprint."""

    state: FileState
    fingerprint: str | None  # None if the file must be read again to find out.
    is_checked: bool = False  # For damage, by our last write.


class Written(NamedTuple):
    outcome: Outcome
    was_opened: bool
    snapshot: Snapshot


def read(
    path: str,
    sources: Sequence[Source],
    targets: Sequence[Target],
    *,
    require_opt_in: bool,
    timeout: float,
) -> tuple[Snapshot, SourceRows]:
    """Read a plain file's state, our rows in `targets` and its `sources`. It is left as found."""
    before = fingerprint(path, wait=True)
    take = partial(
        extract, sources=lambda _: sources, copies=targets, require_opt_in=require_opt_in
    )
    state, rows = read_file(path, take, timeout=timeout)
    return Snapshot(state, before), rows


def write_each(
    files: Iterable[tuple[str, Snapshot, Update]], settings: Settings, *, dry_run: bool
) -> list[Written | FileError]:
    """Open only the files that differ, or that a wipe or a killed program has left work in."""
    results = list[Written | FileError]()
    with ExitStack() as batch:
        recent = deque[ExitStack]()
        for path, snapshot, update in files:
            if len(recent) == _OPEN_AT_ONCE:
                recent.popleft().close()
            recent.append(open_files := batch.enter_context(ExitStack()))
            try:
                _write(path, snapshot, update, settings, dry_run, open_files, results)
            except FileError as error:
                results.append(error)
    return results


def finish(connection: Connection, state: FileState) -> Outcome:
    """Finish a write. A file that still holds deleted text is deferred, or fails."""
    if wiping.tidy(connection) or not (state.needs_wipe or state.opted_out):
        return "stored"
    if not connection.is_open_elsewhere():
        raise FileError(connection.path, _TEXT_STAYS)
    return "in_use"


def _write(
    path: str,
    snapshot: Snapshot,
    update: Update,
    settings: Settings,
    dry_run: bool,
    open_files: ExitStack,
    results: list[Written | FileError],
) -> None:
    state = update.state
    after = state._replace(stored=update.after)
    matters = bool(update.targets) or state.needs_wipe
    if not (matters or update.writes_anything or has_wal_content(path)):
        return results.append(Written("stored", False, snapshot))
    if found := obstacle(path, update, settings):
        return results.append(Written(found if matters else "stored", False, snapshot))
    if cause := on_disk.check(path, may_create=False):
        if update.writes_anything or state.needs_wipe:
            raise FileError(path, cause)
        return results.append(Written("stored", False, snapshot))
    if dry_run:
        return results.append(Written("stored", False, snapshot._replace(state=after)))
    connection = open_files.enter_context(Connection(path, timeout=MOMENT))
    if not update.writes_anything:
        connection.require_sound()
    (others_commits, _) = connection.revision()
    outcome = publish(connection, update, settings, snapshot.fingerprint, snapshot.is_checked)
    if outcome != "stored":
        return results.append(Written(outcome, True, snapshot))
    written = Written(finish(connection, state), True, Snapshot(after, None, True))
    place = len(results)

    def note_fingerprint() -> None:
        # An app's write before the fingerprint shows in the revision, and a later one in the file.
        found = fingerprint(path, wait=True)
        with suppress(FileError):  # The next run opens the file, and names what is wrong.
            if found and connection.revision()[0] == others_commits:
                results[place] = written._replace(snapshot=Snapshot(after, found, True))

    # A wipe may renumber rows, so that file is read again.
    if update.writes_anything and not (state.needs_wipe or state.opted_out):
        open_files.callback(note_fingerprint)
    return results.append(written)
