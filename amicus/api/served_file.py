"""One person's file, as a request may use it. It is open only while the request is answered."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from amicus.engine.pipeline import Pipeline
from amicus.errors import ConflictError
from amicus.settings import Settings
from amicus.sqlite import on_disk
from amicus.sqlite.checks import APP_TABLES
from amicus.sqlite.connection import Connection
from amicus.sqlite.reading import read_file
from amicus.store.database import Database
from amicus.userfile import copies
from amicus.userfile.parts import Parts

_Result = TypeVar("_Result")

_LOCK_SECONDS = 0.1  # A request that must wait longer tries again, and holds no thread meanwhile.


@dataclass(frozen=True)
class ServedFile:
    """It can be sent to a worker process."""

    parts: Parts
    pipeline: Pipeline
    settings: Settings
    as_of: datetime  # When the request's turn came, or `--as-of`.

    def read(self, work: Callable[[Connection], _Result]) -> _Result:
        """Call `work` on a connection that cannot write, and whose closing takes no lock."""
        if self.settings.write_back:
            return read_file(self.parts.path, work, timeout=_LOCK_SECONDS)
        with copies.opened_copy(self.parts, _LOCK_SECONDS) as connection:
            return work(connection)

    def write(self, work: Callable[[Database], _Result]) -> _Result:
        self._require_writable()
        with self.open() as db:
            return work(db)

    def open(self) -> Database:
        connection = Connection.to_user_file(self.parts.path, timeout=_LOCK_SECONDS)
        return Database(connection, self.pipeline, self.settings)

    def create(self) -> None:
        """Do what `amicus init` does, unless the file is some other program's database."""
        if self.parts.size:
            self.read(_refuse_other_database)
            self._require_writable()
        Connection.to_user_file(self.parts.path, create=True, timeout=_LOCK_SECONDS).close()

    def _require_writable(self) -> None:
        if why_not := on_disk.why_unwritable(on_disk.check(self.parts.path)):
            raise ConflictError(why_not)


def _refuse_other_database(connection: Connection) -> None:
    if (tables := connection.tables()) and not tables & APP_TABLES:
        raise ConflictError("another database has this name")
