"""Opening and closing a SQLite file, so that neither harms it or the app."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

from amicus import limits
from amicus.errors import FileError, LockedError
from amicus.sqlite import locks, on_disk, presence, versions
from amicus.sqlite.fingerprint import has_wal_content

# SQLite's own modes, and `unlocked`: `ro` without locks, for as long as nobody has the file open.
Mode = Literal["unlocked", "ro", "rw", "rwc"]


class TornReadError(LockedError):
    """The file changed while it was read without locks, so what was read must be thrown away."""


class Handle:
    """SQLite's connection to one file, which is reopened when it has to be."""

    def __init__(self, path: str, mode: Mode) -> None:
        versions.require_supported()
        self.path = path
        self.unwritable = on_disk.check(path, may_create=mode == "rwc")  # The cause, if any.
        # The working folder may change later, and a link may be pointed elsewhere.
        self._location = Path(on_disk.real_path(path)).absolute()
        self._real = str(self._location)
        # Reading a read-only file with locks would leave a read-only -wal and -shm beside it,
        # which keep the app from writing even once the file is writable.
        self._avoids_locks = bool(self.unwritable) or mode == "unlocked"
        self._is_reader = mode in ("ro", "unlocked")
        if self._is_reader:
            self.unwritable = "the file is open only for reading"
        self._found_wal = not self.unwritable and self.has_wal_content()
        self.reopened = 0
        self.has_commits_in_wal = False  # Of ours.
        self.is_gone = False  # The path has come to name another file, or none.
        self._connect("ro" if self.unwritable else mode)

    def has_wal_content(self) -> bool:
        return has_wal_content(self._real)

    def is_open_elsewhere(self) -> bool:
        return presence.is_open_elsewhere(self._real)

    def refuse_writes(self, cause: str) -> None:
        self.unwritable = cause

    def require_whole(self) -> None:
        """Refuse a file that lacks a part of its last page, which SQLite would read as zeros."""
        if self._at_rest and self._at_rest[1] % self.con.execute("PRAGMA page_size").fetchone()[0]:
            raise FileError(self.path, "is cut short: it ends in the middle of a page")

    def require_writable(self) -> None:
        if self.unwritable:
            raise FileError(self.path, self.unwritable)

    def require_in_place(self) -> None:
        """Let go of a file that its path no longer names, and refuse all further use.

        SQLite finds the WAL by name, so it would apply ours to the file that took this one's place.
        """
        if not self.is_gone and self._identity != on_disk.identity(self._real):
            self.is_gone = True
            with closing(self.con):
                self.con.rollback()
                if self.has_commits_in_wal and not self.is_open_elsewhere():
                    self._checkpoint("TRUNCATE")  # Into the old file, where our commits belong.
        if self.is_gone:
            raise FileError(self.path, "was moved, deleted or replaced while open; open it again")

    def before_read(self) -> None:
        if not self._at_rest:
            self.require_in_place()
        elif self._at_rest != on_disk.state_at_rest(self._real):
            self._reopen()  # Without locks, SQLite sees no change by itself.

    def after_read(self) -> None:
        if self._at_rest and self._at_rest != on_disk.state(self._real):
            raise TornReadError(self.path, "another program changed it while it was read")

    def empty_wal(self, *, beside_others: bool) -> bool:
        """See `Connection.empty_wal`."""
        if not self.has_wal_content():
            return True
        if self.unwritable or self.con.in_transaction:
            return False
        self.require_in_place()
        has_bug = versions.has_wal_reset_bug()
        if (has_bug or not beside_others) and self.is_open_elsewhere():
            return False
        if has_bug:
            # The lock keeps out a program that starts now, as it would while we close.
            with locks.exclusive(self.con, self._reopen) as alone:
                return alone and self._checkpoint("TRUNCATE")
        # The passive pass does the slow part without keeping the app from writing.
        return self._checkpoint("PASSIVE") and self._checkpoint("TRUNCATE")

    def close(self, *, refused: bool) -> None:
        """With `refused`, a WAL that was there before us is not folded into the file."""
        if not self.unwritable:
            with suppress(FileError):
                self.require_in_place()
        elif not self._at_rest:
            on_disk.make_shm_writable(self._real)
        with closing(self.con):
            if refused and self._found_wal and not self.is_gone:
                self._close_leaving_wal()

    def _close_leaving_wal(self) -> None:
        # The last connection to close folds the WAL into the file, unless it is read-only.
        with closing(self._open("mode=ro")) as last, closing(self.con), suppress(sqlite3.Error):
            last.execute("PRAGMA data_version")  # It holds even a file that it cannot read.

    def _connect(self, mode: str) -> None:
        self._at_rest = on_disk.state_at_rest(self._real) if self._avoids_locks else None
        self.con = self._open("mode=ro&immutable=1" if self._at_rest else f"mode={mode}")
        self._identity = on_disk.identity(self._real)
        if self._is_reader:
            self.con.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.VALUE_BYTES)
        else:
            self.con.execute("PRAGMA foreign_keys = ON")
            self.con.execute("PRAGMA secure_delete = ON")

    def _reopen(self) -> None:
        old = self.con
        self._connect("ro" if self.unwritable else "rw")  # First: a failure leaves us the old one.
        old.close()
        self.reopened += 1

    def _open(self, options: str) -> sqlite3.Connection:
        uri = f"{on_disk.uri(self._location)}?{options}"
        with presence.OPENING:
            return sqlite3.connect(
                uri, uri=True, timeout=0, isolation_level=None, check_same_thread=False
            )

    def _checkpoint(self, mode: str) -> bool:
        cursor = locks.attempt(self.con, f"PRAGMA wal_checkpoint({mode})", is_last=False)
        busy, frames, copied = cursor.fetchone() if cursor else (True, 0, 0)
        done = not busy and frames == copied
        if done and mode == "TRUNCATE":
            self.has_commits_in_wal = False
        return done
