"""What a worker does: extract a batch of files, or publish to them. One never stops the rest.

A worker needs sqlite3 alone, and a batch may safely run twice.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from typing import NamedTuple, TypeVar

from amicus.errors import FileError, NotAUserDatabaseError
from amicus.sqlite.connection import Connection, Revision
from amicus.sqlite.fingerprint import fingerprint, has_wal_content
from amicus.sqlite.on_disk import state_at_rest
from amicus.userfile.extract import Extracted, extract
from amicus.userfile.publish import StaleError, Update, publish

_Item = TypeVar("_Item")

_LARGEST_BATCH = 40  # A batch stays open until its end, at three descriptors a file.


class Failed(NamedTuple):
    user_key: str
    cause: str
    fingerprint: str | None = None
    is_other_database: bool = False


class Published(NamedTuple):
    user_key: str
    fingerprint: str | None  # Of the file as we left it, if nobody else can have written since.


class Stale(NamedTuple):
    user_key: str


def in_batches(items: Iterable[_Item], count: int) -> Iterator[list[_Item]]:
    """Small batches for a small `count`, so that every worker gets some."""
    size, rest = min(_LARGEST_BATCH, count // 64 + 1), iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def extract_batch(
    files: Sequence[tuple[str, str]], require_opt_in: bool
) -> list[Extracted | Failed]:
    return [_extract_file(user_key, path, require_opt_in) for user_key, path in files]


def publish_batch(updates: Sequence[tuple[str, Update]]) -> list[Published | Stale | Failed]:
    outcomes: list[Published | Stale | Failed] = []
    with ExitStack() as open_files:
        written = []
        for path, update in updates:
            # Emptying the WAL of an app at work would take its lock a second time.
            may_be_in_use = has_wal_content(path)
            try:
                connection = open_files.enter_context(Connection(path))
                written.append((update.user_key, connection, publish(connection, update)))
                if not may_be_in_use:
                    _empty_wal(connection)
            except StaleError:
                outcomes.append(Stale(update.user_key))
            except FileError as error:
                outcomes.append(Failed(update.user_key, error.cause))
        # Files stay open until now, by when their timestamps have had time to settle.
        outcomes += [Published(key, _as_we_left_it(con, rev)) for key, con, rev in written]
    return outcomes


def _extract_file(user_key: str, path: str, require_opt_in: bool) -> Extracted | Failed:
    before = fingerprint(path, wait=True)
    # Without locks there is no WAL to make and remove, and nothing that the app could run into.
    if before and state_at_rest(path):
        with suppress(FileError), Connection(path, mode="unlocked") as connection:
            snapshot = extract(connection, require_opt_in=require_opt_in)
            if fingerprint(path) == before:
                return Extracted(user_key, snapshot, before)
        before = fingerprint(path)  # It changed, or it fails again below and is named.
    try:
        with Connection.to_read(path) as connection:
            return Extracted(user_key, extract(connection, require_opt_in=require_opt_in), before)
    except FileError as error:
        return Failed(user_key, error.cause, before, isinstance(error, NotAUserDatabaseError))


def _empty_wal(connection: Connection) -> None:
    """Do now what closing would do, so that closing leaves the file's timestamps alone."""
    with suppress(FileError):  # The commit stands. A WAL that stays only costs the fingerprint.
        connection.empty_wal()


def _as_we_left_it(connection: Connection, revision: Revision) -> str | None:
    # An app write before the fingerprint shows in the revision, and a later one changes the file.
    found = fingerprint(connection.path, wait=True)
    try:
        return found if found and connection.revision()[0] == revision[0] else None
    except FileError:
        return None  # The next run opens the file, and names what is wrong.
