"""New files in the app's schema."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from amicus.errors import FileError


def create_app_file(path: Path) -> None:
    """An empty user.db, as the app leaves it after its first start. `path` must be free."""
    with new_app_file(path):
        pass


@contextmanager
def new_app_file(path: Path) -> Iterator[sqlite3.Connection]:
    """A new file to fill, in one transaction. Nothing is synced: sample data can be made again."""
    if os.path.lexists(path):
        raise FileError(path, "already exists")
    try:
        with closing(sqlite3.connect(path)) as con:
            _copy_template(con)
            with con:
                yield con
            con.execute("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        raise FileError(path, f"cannot be written: {error}") from error


def _copy_template(con: sqlite3.Connection) -> None:
    con.execute("PRAGMA synchronous = OFF")
    con.execute("PRAGMA journal_mode = OFF")
    with closing(sqlite3.connect(":memory:")) as template:
        template.deserialize(_template())
        template.backup(con)


@cache
def _template() -> bytes:
    with closing(sqlite3.connect(":memory:")) as con:
        con.executescript(Path(__file__).with_name("app_schema.sql").read_text(encoding="utf-8"))
        return con.serialize()
