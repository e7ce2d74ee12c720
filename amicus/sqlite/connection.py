"""The one module that opens a SQLite file and holds a transaction.

Run every statement inside `read()` or `write()`. They wait for the app's locks, serialise
threads, and turn SQLite's errors into `FileError`s that name the file and the cause.
"""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from amicus import limits
from amicus.errors import AmicusError, FileError, LockedError, NotAUserDatabaseError
from amicus.sqlite import failures, locks, migrations, on_disk, presence, versions
from amicus.sqlite.fingerprint import fingerprint, has_wal_content

APP_TABLES = frozenset(
    {
        "reading_progress",
        "study_session_events",
        "study_plans",
        "study_plan_items",
        "user_notes",
        "bookmarks",
        "verse_highlights",
        "amicus_threads",
        "amicus_messages",
        "amicus_usage",
    }
)

Revision = tuple[int, int]  # The first part moves with other connections' commits, the second ours.


class ChangedError(Exception):
    """Someone has written to the file since the revision that a write was meant for."""


class TornReadError(LockedError):
    """The file changed while it was read without locks, so what was read must be thrown away."""


class Connection:
    """An open SQLite file. Its journal mode and durability are left as found."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        mode: str = "rw",
        timeout: float = limits.LOCK_WAIT_SECONDS,
    ) -> None:
        """`mode` is SQLite's: `ro`, `rw`, or `rwc` to create the file. Or it is `unlocked`, which
        is `ro` without locks for as long as nobody has the file open.
        """
        versions.require_supported()
        self.path = os.fspath(path)
        self.absolute_path = str(Path(path).absolute())  # The working folder may change later.
        self.timeout = timeout
        self._lock = threading.RLock()
        self.closed = False
        self._writing = False
        self._refused = False
        self._reopened = 0
        self._whole_schema: int | None = None  # The last one that was seen to lack no table.
        self._unwritable = on_disk.check(self.path, may_create=mode == "rwc")
        # Reading a read-only file with locks would leave a read-only -wal and -shm beside it,
        # which keep the app from writing even once the file is writable.
        self._avoids_locks = bool(self._unwritable) or mode == "unlocked"
        if mode in ("ro", "unlocked"):
            self._unwritable = "the file is open only for reading"
        self._mode = "ro" if self._unwritable else mode
        self._found_wal = self._mode != "ro" and has_wal_content(on_disk.real_path(self.path))
        with self._translated():
            self._connect()

    @classmethod
    def to_user_file(
        cls,
        path: str | os.PathLike[str],
        *,
        create: bool = False,
        timeout: float = limits.LOCK_WAIT_SECONDS,
    ) -> Self:
        """Open a file that is a user.db. Only `create` writes to one that is not yet."""
        connection = cls(path, mode="rwc" if create else "rw", timeout=timeout)
        try:
            if create:
                connection._create()
            with connection.read():
                connection.require_user_file()
        except BaseException:
            connection.close()
            raise
        return connection

    @classmethod
    def to_read(cls, path: str, *, timeout: float = limits.LOCK_WAIT_SECONDS) -> Self:
        """Open a file to read it, with no exclusive lock, and leave it and its WAL as found.

        A file that nobody has open is read without locks. If it changes meanwhile, `read()` ends
        in a `TornReadError`, which `reading.read_file` answers by reading again.
        """
        real = on_disk.real_path(path)
        if on_disk.has_journal(real):
            mode = "rw"  # A writer that was killed must be rolled back before anyone can read.
        else:
            # Without a fingerprint, a change might not show in the file's timestamps.
            mode = "unlocked" if fingerprint(real, wait=True) else "ro"
        return cls(path, mode=mode, timeout=timeout)

    @contextmanager
    def read(self, timeout: float | None = None) -> Iterator[sqlite3.Connection]:
        """One consistent snapshot. Inside another transaction, it joins that one.

        A `timeout` bounds the wait for our other threads, as well as that for the file.
        """
        lock = self._lock if timeout is None else self._lock_within(timeout)
        with lock, self._translated(timeout):
            if self._con.in_transaction:
                yield self._con
                return
            if self._at_rest and self._at_rest != on_disk.state_at_rest(self.absolute_path):
                self._reopen()
            self._con.execute("BEGIN")
            try:
                # BEGIN alone takes no snapshot.
                self._retry_while_busy("PRAGMA data_version", timeout)
                yield self._con
            finally:
                self._con.rollback()
                if self._at_rest and self._at_rest != on_disk.state(self.absolute_path):
                    raise TornReadError(self.path, "another program changed it while it was read")

    @contextmanager
    def write(
        self, timeout: float | None = None, *, only_at: Revision | None = None
    ) -> Iterator[sqlite3.Connection]:
        """One write transaction, which pending migrations share. Nested calls join it.

        While it waits for another program's lock, other threads can use the connection.
        With `only_at`, a file at any other revision is a `ChangedError`. What was read at that
        revision still holds, so nothing needs to be read under the lock.
        """
        timeout = self._or_default(timeout)
        migrations.load()
        for is_last in locks.attempts(timeout):
            with self._lock, self._translated(timeout):
                if self._writing:
                    yield self._con
                    return
                self.require_writable()
                schema = None
                if only_at:
                    with self.read():
                        self._require_revision(only_at)
                        schema = self._schema_state()
                try:
                    if not locks.attempt(self._con, "BEGIN IMMEDIATE", is_last=is_last):
                        continue
                    self._writing = True
                    if only_at:
                        self._require_revision(only_at)
                    self._migrate(*schema or self._schema_state())
                    yield self._con
                    self._retry_while_busy("COMMIT", timeout)
                    return
                finally:
                    self._writing = False
                    self._con.rollback()

    @contextmanager
    def one_thread(self) -> Iterator[None]:
        """Keep our other threads out, across several transactions."""
        with self._lock:
            yield

    @contextmanager
    def pragmas(self, **settings: str) -> Iterator[None]:
        """Change settings of this connection for a block, which our other threads wait for."""
        with self._lock, self._translated(), ExitStack() as stack:
            for name, value in settings.items():
                (before,) = self._con.execute(f"PRAGMA {name}").fetchone()
                stack.callback(self._con.execute, f"PRAGMA {name} = {before}")
                self._con.execute(f"PRAGMA {name} = {value}")
            yield

    def tables(self) -> set[str]:
        """The names of the file's tables. Reading never migrates, so any may be missing."""
        with self.read() as con:
            # As one row, which is twice as quick, and a cache hit after a write waits for it.
            query = "SELECT json_group_array(lower(name)) FROM sqlite_master WHERE type = 'table'"
            return set(json.loads(con.execute(query).fetchone()[0]))

    def require_user_file(self) -> set[str]:
        """Refuse a file that is not the app's, or is a newer release's. Returns its tables."""
        with self.read():
            tables = self.tables()
            if not tables & APP_TABLES:
                raise NotAUserDatabaseError(
                    self.path, "not a user.db: it has none of the app's tables"
                )
            self._schema_version()
        return tables

    def is_apps_file(self) -> bool:
        """Whether it has the app's `_migrations` ledger. A file from `amicus init` has none."""
        return "_migrations" in self.tables()

    def is_open_elsewhere(self) -> bool:
        """Whether another process has the file open."""
        return presence.is_open_elsewhere(self.absolute_path)

    def has_lost_tables(self, tables: set[str]) -> bool:
        """Whether `tables` lacks one that the ledger says we made. Any write makes it again."""
        with self.read():
            return bool(migrations.tables_of(self._schema_version()) - tables)

    def require_writable(self) -> None:
        if self._unwritable:
            raise FileError(self.path, self._unwritable)

    def require_sound(self) -> None:
        """Refuse a file whose pages are damaged: a write could land on a page still in use."""
        # query_only: SQLite 3.44 checks a full-text index with an INSERT, and would then keep the
        # write lock until our transaction ends. ignore_check_constraints: a newer app's CHECK may
        # call a function that our SQLite lacks.
        with self.read() as con, self.pragmas(query_only="ON", ignore_check_constraints="ON"):
            verdict = str(con.execute("PRAGMA quick_check(1)").fetchone()[0])
            # Complaints about pages come first. Others are about single rows, such as a NULL.
            if verdict.startswith(("*** in database", "database disk image")):
                raise FileError(self.path, failures.CORRUPT)

    def revision(self) -> Revision:
        """A value that moves whenever anyone, we included, changes the file."""
        with self.read() as con:
            (version,) = con.execute("PRAGMA data_version").fetchone()
            return version + (self._reopened << 32), con.total_changes

    def has_wal_content(self) -> bool:
        return has_wal_content(on_disk.real_path(self.absolute_path))

    def empty_wal(self) -> bool:
        """Move the WAL into the file, without waiting. False if another program is in the way.

        After True, the WAL holds no old copy of any page, and closing leaves the file as it is.
        After False, `revision()` may have moved.
        """
        with self._lock, self._translated():
            if not self.has_wal_content():
                return True
            if self._mode == "ro" or self._con.in_transaction:
                return False
            if versions.has_wal_reset_bug():
                if self.is_open_elsewhere():
                    return False
                # The lock keeps out a program that starts now, as it would while we close.
                with locks.exclusive(self._con, self._reopen) as alone:
                    return alone and self._checkpoint("TRUNCATE")
            # The passive pass does the slow part without keeping the app from writing.
            return self._checkpoint("PASSIVE") and self._checkpoint("TRUNCATE")

    def vacuum(self, timeout: float) -> None:
        """Write the file afresh from its live rows. It holds the write lock all the while."""
        self.require_writable()
        # Its working copy of the person's data stays out of the temporary folder.
        with self.pragmas(temp_store="MEMORY"), self._translated(timeout):
            self._retry_while_busy("VACUUM", timeout)

    def close(self) -> None:
        with self._lock, ExitStack() as stack:
            if self._refused and self._found_wal and not self.closed:
                # The last connection to close folds the WAL into the file, unless it is read-only.
                read_only = stack.enter_context(closing(_open(self.absolute_path, "mode=ro")))
                with suppress(sqlite3.Error):  # It holds the file even if it cannot make it out.
                    read_only.execute("PRAGMA data_version")
            self.closed = True
            self._con.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _connect(self) -> None:
        self._at_rest = on_disk.state_at_rest(self.absolute_path) if self._avoids_locks else None
        self._con = _open(
            self.absolute_path, "mode=ro&immutable=1" if self._at_rest else f"mode={self._mode}"
        )
        self._con.execute("PRAGMA foreign_keys = ON")
        self._con.execute("PRAGMA secure_delete = ON")

    def _reopen(self) -> None:
        old = self._con
        self._mode = self._mode.removesuffix("c")  # A file that has gone is not made again.
        self._connect()  # First, so that a failure leaves us with a connection.
        old.close()
        self._reopened += 1

    def _checkpoint(self, mode: str) -> bool:
        cursor = locks.attempt(self._con, f"PRAGMA wal_checkpoint({mode})", is_last=False)
        busy, frames, copied = cursor.fetchone() if cursor else (True, 0, 0)
        return not busy and frames == copied

    def _create(self) -> None:
        with self._translated():
            if self._retry_while_busy("PRAGMA page_count") == (0,):
                self._retry_while_busy("PRAGMA journal_mode = WAL")
        with self.write():
            pass

    def _require_revision(self, revision: Revision) -> None:
        if self.revision() != revision:
            raise ChangedError

    def _schema_state(self) -> tuple[int, frozenset[str]]:
        """The file's format, and the tables of that format that it has lost."""
        version, lost = self._schema_version(), frozenset[str]()
        (schema,) = self._con.execute("PRAGMA schema_version").fetchone()
        if schema != self._whole_schema:
            lost = migrations.tables_of(version) - self.tables()
            self._whole_schema = None if lost else schema
        return version, lost

    def _migrate(self, version: int, lost: frozenset[str]) -> None:
        if lost:
            migrations.make_again(self._con, lost, version)
        if version < len(migrations.names()):
            migrations.apply_after(self._con, version)

    def _schema_version(self) -> int:
        version, known = migrations.stored_version(self._con), len(migrations.names())
        if version > known:
            raise FileError(
                self.path,
                f"written by a newer release (format {version}; this one knows {known});"
                " upgrade amicus-pipeline",
            )
        return version

    def _retry_while_busy(self, statement: str, timeout: float | None = None) -> Any:
        return locks.retry_while_busy(self._con, statement, self._or_default(timeout))

    def _or_default(self, timeout: float | None) -> float:
        return self.timeout if timeout is None else timeout

    @contextmanager
    def _lock_within(self, timeout: float) -> Iterator[None]:
        if not self._lock.acquire(timeout=timeout):
            raise LockedError(self.path, f"in use by another thread for over {timeout:g} seconds")
        try:
            yield
        finally:
            self._lock.release()

    @contextmanager
    def _translated(self, timeout: float | None = None) -> Iterator[None]:
        if self.closed:
            raise AmicusError(f"{self.path}: the database is closed")
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except FileError as error:
            self._refused |= not isinstance(error, LockedError)
            raise
        except sqlite3.Error as error:
            if failures.is_busy(error):
                waited = self._or_default(timeout)
                cause = f"locked by another program for more than {waited:g} seconds"
                raise LockedError(self.path, cause) from error
            self._refused = True
            # An error that Python raised itself, on decoding a cell, quotes that cell.
            original = error if failures.code(error) else None
            raise FileError(self.path, failures.cause(error)) from original
        except UnicodeDecodeError as error:
            # SQLite quoted a damaged schema in its error, and Python could not read that.
            self._refused = True
            raise FileError(self.path, failures.CORRUPT) from error


def _open(path: str, options: str) -> sqlite3.Connection:
    uri = f"{on_disk.uri(Path(path))}?{options}"
    with presence.OPENING:
        return sqlite3.connect(
            uri, uri=True, timeout=0, isolation_level=None, check_same_thread=False
        )
