"""New files in the app's schema."""

import atexit
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

from amicus.errors import FileError, InvalidInputError

Row = Mapping[str, str | int | float | bytes | None]

_template_lock = threading.Lock()


def create_app_file(path: str | os.PathLike[str], /, **rows: Iterable[Row]) -> None:
    """Make a user.db as the app leaves it after its first start. `path` must be free.

    Each keyword names one of the app's tables and gives its rows, as dicts by column.
    """
    with ExitStack() as on_failure:
        with new_app_file(Path(path)) as con:
            on_failure.callback(Path(path).unlink)
            for table, given in rows.items():
                _insert(con, table, given)
        on_failure.pop_all()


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


def _insert(con: sqlite3.Connection, table: str, rows: object) -> None:
    if not con.execute("SELECT 1 FROM pragma_table_info(?)", [table]).fetchall():
        raise InvalidInputError(f"no such table: {table}")
    if isinstance(rows, Mapping | str | bytes) or not isinstance(rows, Iterable):
        raise InvalidInputError(f"{table} must be a list of rows, not {type(rows).__name__}")
    for row in rows:
        if not isinstance(row, Mapping) or not all(isinstance(name, str) for name in row):
            raise InvalidInputError(f"each row for {table} must be a dict by column name")
        columns, marks = ", ".join(map(_quoted, row)), ", ".join("?" * len(row))
        values = f"({columns}) VALUES ({marks})" if row else "DEFAULT VALUES"
        try:
            con.execute(f"INSERT INTO {_quoted(table)} {values}", [*row.values()])
        except (sqlite3.Error, OverflowError, UnicodeEncodeError) as error:
            raise InvalidInputError(f"a row for {table} cannot be stored: {error}") from error


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _copy_template(con: sqlite3.Connection) -> None:
    con.execute("PRAGMA synchronous = OFF")
    con.execute("PRAGMA journal_mode = OFF")
    with _template_lock:
        _template().backup(con)


@cache
def _template() -> sqlite3.Connection:
    """Kept open, since copying it is far quicker than running the schema for each file."""
    con = sqlite3.connect(":memory:", check_same_thread=False)
    con.executescript(Path(__file__).with_name("app_schema.sql").read_text(encoding="utf-8"))
    atexit.register(con.close)
    return con
