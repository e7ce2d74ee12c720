"""Transactions on a SQLite file.

Run every statement inside `read()` or `write()`. They wait for the app's locks, serialise
threads, and turn SQLite's errors into `FileError`s that name the file and the cause.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

from amicus import limits
from amicus.errors import AmicusError, FileError, LockedError, NotAUserDatabaseError
from amicus.sqlite import failures, locks, migrations, on_disk
from amicus.sqlite.fingerprint import fingerprint
from amicus.sqlite.handle import Handle, Mode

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


class Connection:
    """An open SQLite file. Its journal mode and durability are left as found."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        mode: Mode = "rw",
        timeout: float = limits.LOCK_WAIT_SECONDS,
    ) -> None:
        self.path = os.fspath(path)
        self.absolute_path = str(Path(path).absolute())  # The working folder may change later.
        self.timeout = timeout
        self._lock = threading.RLock()
        self.closed = False
        self._writing = False
        self._refused = False
        self._whole_schema: int | None = None  # The last one that was seen to lack no table.
        with self._translated():
            self._handle = Handle(self.path, mode)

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
            return cls(path, timeout=timeout)  # A killed writer must be rolled back first.
        # Without a fingerprint, a change might not show in the file's timestamps.
        mode: Mode = "unlocked" if fingerprint(real, wait=True) else "ro"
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
            self._handle.before_read()
            self._con.execute("BEGIN")
            try:
                # BEGIN alone takes no snapshot.
                self._retry_while_busy("PRAGMA data_version", timeout)
                yield self._con
            finally:
                self._con.rollback()
                self._handle.after_read()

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
                    migrations.migrate(self._con, *schema or self._schema_state())
                    yield self._con
                    self._handle.require_in_place()
                    self._retry_while_busy("COMMIT", timeout)
                    self._handle.has_commits_in_wal = True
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
        """The names of its tables and views. Reading never migrates, so any may be missing."""
        with self.read() as con:
            return migrations.tables_in(con)

    def require_user_file(self) -> set[str]:
        """Refuse a file that is not the app's, or is a newer release's. Returns its tables."""
        with self.read():
            tables = self.tables()
            if not tables & APP_TABLES:
                raise NotAUserDatabaseError(
                    self.path, "not a user.db: it has none of the app's tables"
                )
            self._schema_version()
            self._handle.require_whole()
        return tables

    def is_open_elsewhere(self) -> bool:
        """Whether another process has the file open."""
        return self._handle.is_open_elsewhere()

    def has_lost_tables(self, tables: set[str]) -> bool:
        """Whether `tables` lacks one that the ledger says we made. Any write makes it again."""
        with self.read():
            return bool(migrations.tables_of(self._schema_version()) - tables)

    def refuse_writes(self, cause: str) -> None:
        """From now on, a write or a wipe is a `FileError` with this cause."""
        with self._lock, self._translated():
            self._handle.refuse_writes(cause)

    def require_writable(self) -> None:
        self._handle.require_writable()
        self._handle.require_in_place()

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
            return version + (self._handle.reopened << 32), con.total_changes

    def has_wal_content(self) -> bool:
        return self._handle.has_wal_content()

    def empty_wal(self, *, beside_others: bool = True) -> bool:
        """Move the WAL into the file, without waiting. False if another program is in the way.

        After True, the WAL holds no old copy of any page, and closing leaves the file as it is.
        After False, `revision()` may have moved. An idle program is in the way only on a SQLite
        with the WAL-reset bug, or without `beside_others`.
        """
        with self._lock, self._translated():
            return self._handle.empty_wal(beside_others=beside_others)

    def vacuum(self, timeout: float) -> None:
        """Write the file afresh from its live rows. It holds the write lock all the while."""
        self.require_writable()
        # Its working copy of the person's data stays out of the temporary folder.
        with self.pragmas(temp_store="MEMORY"), self._translated(timeout):
            self._retry_while_busy("VACUUM", timeout)
            self._handle.has_commits_in_wal = True

    def close(self) -> None:
        with self._lock:
            if not self.closed:
                with self._translated():
                    self.closed = True
                    self._handle.close(refused=self._refused)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    @property
    def _con(self) -> sqlite3.Connection:
        return self._handle.con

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
            lost = migrations.tables_of(version) - self.tables() if version else lost
            self._whole_schema = None if lost else schema
        return version, lost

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
            self._handle.require_in_place()  # It closes SQLite's connection when it fails.
            raise
        except FileError as error:
            self._refused |= not isinstance(error, LockedError)
            raise
        except (sqlite3.Error, UnicodeDecodeError, MemoryError) as error:
            failure = failures.as_file_error(error, self.path, self._or_default(timeout))
            self._refused |= not isinstance(failure, LockedError)
            # An error that Python raised itself, on decoding a cell, quotes that cell.
            raise failure from (error if failures.code(error) else None)
