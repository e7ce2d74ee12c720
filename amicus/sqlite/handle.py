"""Opening and closing a SQLite file, so that neither harms it or the app."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Literal

from amicus import limits
from amicus.errors import AmicusError, FileError, LockedError
from amicus.sqlite import failures, fingerprint, locks, on_disk, presence, versions
from amicus.sqlite.on_disk import Found

# SQLite's own modes, and `unlocked`: `ro` without locks, for as long as nobody has the file open.
Mode = Literal["unlocked", "ro", "rw", "rwc"]


class Handle:
    """A bare `sqlite3` connection, `con`, and what we know of its file. It is for one thread."""

    def __init__(self, found: Found, mode: Mode, timeout: float) -> None:
        versions.require_supported()
        self.path = found.path  # As it was given, for messages.
        # The working folder may change later, and a link may be pointed elsewhere.
        self._location = Path(found.real).absolute()
        self.real = str(self._location)
        self.timeout = timeout  # Seconds to wait for another program's lock.
        self.pause: Callable[[float], None] | None = None  # How to wait for the write lock.

        self._is_reader = mode in ("ro", "unlocked")
        cause = None if mode == "unlocked" else on_disk.why_unwritable(found)
        # Reading a read-only file with locks would leave a read-only -wal and -shm beside it,
        # which keep the app from writing even once the file is writable.
        self._avoids_locks = bool(cause) or mode == "unlocked"
        self.unwritable = "the file is open only for reading" if self._is_reader else cause
        self._is_read_only = bool(self.unwritable)

        self.reopened = 0
        self.closed = False
        self.has_commits_in_wal = False  # Of ours.
        self._found_wal = bool(found.wal_size)
        self._is_refused = False  # Something is wrong with the file, so closing must not change it.
        self._is_gone = False  # The path has come to name another file, or none.
        with self.naming_errors():
            self._connect(found)

    @contextmanager
    def naming_errors(self, waited: float | None = None) -> Iterator[None]:
        """Turn SQLite's errors into `FileError`s that name the file and the cause."""
        self._require_open()
        try:
            yield
        except sqlite3.ProgrammingError:  # We may have closed SQLite's connection.
            self._require_open()
            self.require_in_place()
            raise
        except FileError as error:
            self._is_refused |= not isinstance(error, LockedError)
            raise
        except (sqlite3.Error, UnicodeDecodeError, MemoryError) as error:
            waited = self.timeout if waited is None else waited
            failure = failures.as_file_error(error, self.path, waited)
            self._is_refused |= not isinstance(failure, LockedError)
            # An error that Python raised itself, on decoding a cell, quotes that cell.
            raise failure from (error if failures.code(error) else None)

    def is_open_elsewhere(self) -> bool:
        """Whether another process has the file open."""
        if presence.is_surely_alone(self._descriptor, self.found.file):
            return False
        return presence.is_open_elsewhere(self.real)

    def refuse_writes(self, cause: str) -> None:
        self.unwritable, self._is_refused = cause, True

    def require_writable(self) -> None:
        if self.unwritable:
            raise FileError(self.path, self.unwritable)

    def require_in_place(self) -> None:
        """Let go of a file that its path no longer names, and refuse all further use.

        SQLite finds the WAL by name, so it would apply ours to the file that took this one's place.
        """
        if not self._is_gone and not on_disk.still_names(self.real, self.found.file):
            self._is_gone = True
            with closing(self.con):
                self.con.rollback()
                if self.has_commits_in_wal and not presence.is_open_elsewhere(self.real):
                    self.checkpoint("TRUNCATE")  # Into the old file, where our commits belong.
        if self._is_gone:
            raise FileError(self.path, "was moved, deleted or replaced while open; open it again")

    def catch_up(self) -> None:
        """For a handle that stays open: call it before each read."""
        if not self.at_rest:
            self.require_in_place()
        elif self.at_rest != (found := self._find_again()).state_at_rest:
            self.reopen(found)  # Without locks, SQLite sees no change by itself.

    def reopen(self, found: Found | None = None) -> None:
        old = self.con
        self._connect(found or self.found)  # First: a failure leaves us the old one.
        old.close()
        self.reopened += 1

    def checkpoint(self, mode: str) -> bool:
        """One pass, without waiting. `checkpoint.empty_wal` knows when it is safe."""
        cursor = locks.attempt(lambda: self.con.execute(f"PRAGMA wal_checkpoint({mode})"))
        busy, frames, copied = cursor.fetchone() if cursor else (True, 0, 0)
        done = not busy and frames == copied
        if done and mode == "TRUNCATE":
            self.has_commits_in_wal = False
        return done

    def close(self) -> None:
        if self.closed:
            return
        with self.naming_errors():
            self.closed = True
            if not self._is_read_only:
                with suppress(FileError):
                    self.require_in_place()
            elif not self.at_rest:
                on_disk.make_shm_writable(self.real)
            folds_wal = not (self._is_read_only or self._is_gone)
            with closing(self.con):
                if folds_wal and self._found_wal and self._is_refused:
                    self._close_leaving_wal()

    def _close_leaving_wal(self) -> None:
        # The last connection to close folds the WAL into the file, unless it is read-only.
        last = _connect(self._location, "mode=ro")
        with closing(last), closing(self.con), suppress(sqlite3.Error):
            last.execute("PRAGMA data_version")  # It holds even a file that it cannot read.

    def _connect(self, found: Found) -> None:
        at_rest = found.state_at_rest if self._avoids_locks else None
        mode = "ro&immutable=1" if at_rest else "ro" if self._is_read_only else "rw"
        self._descriptor = None if self._is_read_only else presence.next_descriptor()
        self.con = _connect(self._location, f"mode={mode}")
        self.found = found  # Just before it was opened.
        self.at_rest = at_rest  # The state of a file that is read without locks.
        if self._is_reader:
            self.con.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.VALUE_BYTES)
        else:
            self.con.execute("PRAGMA foreign_keys = ON")
            self.con.execute("PRAGMA secure_delete = ON")

    def _find_again(self) -> Found:
        try:
            return on_disk.find(self.real)
        except FileError as error:
            raise FileError(self.path, error.cause) from None

    def _require_open(self) -> None:
        if self.closed:
            raise AmicusError(f"{self.path}: the database is closed")


def open_file(path: str, mode: Mode, timeout: float) -> Handle:
    if mode == "rwc" and not os.path.exists(path):  # noqa: PTH110 - Path.exists can raise
        _create_empty(path)
    return Handle(on_disk.check(path, may_create=mode == "rwc"), mode, timeout)


def open_to_read(path: str, timeout: float) -> Handle:
    """Open a file to read it, with no exclusive lock, and leave it and its WAL as found.

    A file that nobody has open is read without locks. If it changes meanwhile, the read ends in a
    `TornReadError`, which `reading` answers by reading again.
    """
    found = fingerprint.settled(on_disk.check(path))
    if found.has_journal:
        return Handle(found, "rw", timeout)  # A killed writer must be rolled back first.
    # Without a fingerprint, a change might not show in the file's timestamps.
    return Handle(found, "unlocked" if fingerprint.of_found(found) else "ro", timeout)


@contextmanager
def using(handle: Handle) -> Iterator[Handle]:
    """Name the errors of a block, and close the file after it."""
    with closing(handle), handle.naming_errors():
        yield handle


def _create_empty(path: str) -> None:
    versions.require_supported()
    location = Path(on_disk.real_path(path)).absolute()
    if not os.path.isdir(location.parent):  # noqa: PTH112
        raise FileError(path, "no such folder")
    try:
        _connect(location, "mode=rwc").close()
    except sqlite3.Error as error:
        raise failures.as_file_error(error, path, 0) from error


def _connect(location: Path, options: str) -> sqlite3.Connection:
    uri = f"{on_disk.uri(location)}?{options}"
    with presence.OPENING:
        return sqlite3.connect(
            uri, uri=True, timeout=0, isolation_level=None, check_same_thread=False
        )
