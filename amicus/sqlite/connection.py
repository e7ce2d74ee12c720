"""An open file that threads share, and whose transactions nest. The library's stores use it.

Run every statement inside `read()` or `write()`. They wait for the app's locks, serialise
threads, and turn SQLite's errors into `FileError`s that name the file and the cause.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

from amicus import limits
from amicus.errors import LockedError
from amicus.sqlite import checkpoint, checks, locks, migrations, schema, transactions
from amicus.sqlite.handle import Handle, Mode, open_file, open_to_read
from amicus.sqlite.transactions import Revision


class Connection:
    """An open SQLite file. Its journal mode and durability are left as found."""

    def __init__(
        self,
        file: str | os.PathLike[str] | Handle,
        *,
        mode: Mode = "rw",
        timeout: float = limits.LOCK_WAIT_SECONDS,
    ) -> None:
        """Open a path, or take over a handle with the mode and the timeout that it has."""
        handle = file if isinstance(file, Handle) else open_file(os.fspath(file), mode, timeout)
        self.handle = handle  # Use it only inside `read()`, `write()` or `one_thread()`.
        self.path = handle.path
        self.absolute_path = str(Path(self.path).absolute())  # The working folder may change later.
        self.timeout = handle.timeout
        self.held = ExitStack()  # What must last as long as it does, such as a temporary copy.
        self._lock = threading.RLock()
        handle.pause = partial(_sleep_without, self._lock)
        self._reading = self._writing = False
        self._migrated_schema: int | None = None  # The last one that was seen to need nothing.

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
            connection.require_user_file()
        except BaseException:
            connection.close()
            raise
        return connection

    @classmethod
    def to_read(cls, path: str, *, timeout: float = limits.LOCK_WAIT_SECONDS) -> Self:
        """Open a file as `open_to_read` does: with no exclusive lock, and to be left as found."""
        return cls(open_to_read(path, timeout))

    @property
    def closed(self) -> bool:
        return self.handle.closed

    @contextmanager
    def read(self, timeout: float | None = None) -> Iterator[sqlite3.Connection]:
        """One consistent snapshot. Inside another transaction, it joins that one.

        A `timeout` bounds the wait for our other threads, as well as that for the file.
        """
        lock = self._lock if timeout is None else self._lock_within(timeout)
        with lock, self.handle.naming_errors(timeout):
            if self._reading or self.handle.con.in_transaction:
                yield self.handle.con
                return
            self.handle.catch_up()
            try:
                self._reading = True
                with transactions.reading(self.handle, self._or_default(timeout)) as con:
                    yield con
            finally:
                self._reading = False

    @contextmanager
    def write(self, timeout: float | None = None) -> Iterator[sqlite3.Connection]:
        """One write transaction, which pending migrations share. Nested calls join it.

        While it waits for another program's lock, other threads can use the connection.
        """
        migrations.load()
        with self._lock, self.handle.naming_errors(timeout):
            if self._writing:
                yield self.handle.con
                return
            with transactions.writing(self.handle, self._or_default(timeout)) as con:
                try:
                    self._writing = True
                    self._migrate(con)
                    yield con
                finally:
                    self._writing = False

    @contextmanager
    def one_thread(self) -> Iterator[Handle]:
        """Keep our other threads out, across several transactions or a use of the bare handle."""
        with self._lock, self.handle.naming_errors():
            yield self.handle

    @contextmanager
    def pragmas(self, **settings: str) -> Iterator[None]:
        """Change settings of this connection for a block, which our other threads wait for."""
        with self.one_thread() as handle, ExitStack() as stack:
            for name, value in settings.items():
                (before,) = handle.con.execute(f"PRAGMA {name}").fetchone()
                stack.callback(handle.con.execute, f"PRAGMA {name} = {before}")
                handle.con.execute(f"PRAGMA {name} = {value}")
            yield

    def tables(self) -> set[str]:
        """The names of its tables and views. Reading never migrates, so any may be missing."""
        with self.read() as con:
            return schema.tables_in(con)

    def require_user_file(self) -> set[str]:
        """Refuse a file that is not the app's, or is a newer release's. Returns its tables."""
        with self.read():
            return checks.require_user_file(self.handle).tables

    def is_open_elsewhere(self) -> bool:
        """Whether another process has the file open."""
        return self.handle.is_open_elsewhere()

    def refuse_writes(self, cause: str) -> None:
        """From now on, a write or a wipe is a `FileError` with this cause."""
        with self.one_thread() as handle:
            handle.refuse_writes(cause)

    def require_writable(self) -> None:
        self.handle.require_writable()
        self.handle.require_in_place()

    def require_sound(self) -> None:
        """Refuse a file whose pages are damaged."""
        with self.read():
            checks.require_sound(self.handle)

    def revision(self) -> Revision:
        """A value that moves whenever anyone, we included, changes the file."""
        with self.read():
            return transactions.revision(self.handle)

    def empty_wal(self, *, beside_others: bool = True) -> bool:
        """Move the WAL into the file, as `checkpoint.empty_wal` does."""
        with self.one_thread() as handle:
            return checkpoint.empty_wal(handle, beside_others=beside_others)

    def vacuum(self, timeout: float) -> None:
        """Write the file afresh from its live rows. It holds the write lock all the while."""
        self.require_writable()
        # Its working copy of the person's data stays out of the temporary folder.
        with self.pragmas(temp_store="MEMORY"), self.handle.naming_errors(timeout):
            locks.first_row(self.handle.con, "VACUUM", timeout)
            self.handle.has_commits_in_wal = True

    def close(self) -> None:
        self.__exit__(None, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: Any) -> None:
        try:
            with self._lock:
                self.handle.close()
        finally:
            self.held.__exit__(*exc_info)

    def _create(self) -> None:
        with self.one_thread() as handle:
            if locks.first_row(handle.con, "PRAGMA page_count", self.timeout) == (0,):
                locks.first_row(handle.con, "PRAGMA journal_mode = WAL", self.timeout)
        with self.write():
            pass

    def _migrate(self, con: sqlite3.Connection) -> None:
        (current,) = con.execute("PRAGMA schema_version").fetchone()
        if (current, schema.stored_version(con)) == (
            self._migrated_schema,
            len(migrations.names()),
        ):
            return
        statements = migrations.pending(self.handle)
        self._migrated_schema = None if statements else current
        for statement in statements:
            con.execute(statement)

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


def _sleep_without(lock: "threading.RLock", seconds: float) -> None:
    """Let other threads in, unless an outer block of this thread holds the lock too."""
    lock.release()
    try:
        time.sleep(seconds)
    finally:
        lock.acquire()
