"""Running a query of `sql/` on DuckDB, over Polars frames."""

import re
import threading
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Any

import duckdb
import polars as pl

from amicus import sql
from amicus.profile import rules

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
_lock = threading.Lock()


class _Stream:
    """Shows only the Arrow stream interface, so that neither engine needs pyarrow."""

    def __init__(self, table: Any) -> None:
        self._table = table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.__arrow_c_stream__(requested_schema)


def run(name: str, inputs: Mapping[str, pl.DataFrame], as_of: datetime) -> pl.DataFrame:
    """The query sees `inputs` and no other table."""
    values = {
        "as_of": as_of.replace(tzinfo=None),
        "recent_days": rules.RECENT_DAYS,
        "recent_chapters": rules.RECENT_CHAPTERS,
        "top_scholars": rules.TOP_SCHOLARS,
        "focus_days": rules.FOCUS_DAYS,
        "focus_chapters": rules.FOCUS_CHAPTERS,
    }
    params = {key: values[key] for key in re.findall(r"\$(\w+)", _body(name))}
    with _lock:
        cursor = _database().cursor()
    with cursor:
        for table, frame in inputs.items():
            cursor.register(table, _Stream(frame))
        return pl.DataFrame(_Stream(cursor.sql(_body(name), params=params)))


def tables_read(name: str) -> tuple[str, ...]:
    """A query's lineage, from its own text."""
    own = set(re.findall(r"(\w+) as \(", _body(name)))
    return tuple(sorted(set(re.findall(r"\b(?:from|join) (\w+)", _body(name))) - own))


def header(name: str) -> str:
    """A query's opening comment, which gives its grain."""
    return " ".join(re.findall(r"^-- (.*)", sql.read(name), re.MULTILINE))


@cache
def _body(name: str) -> str:
    return re.sub(r"^--.*\n", "", sql.read(name), flags=re.MULTILINE)


@cache
def _database() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config=_CONFIG)
    # It would otherwise spill people's data into the current folder.
    database.execute("SET temp_directory = ''; SET enable_external_access = false")
    database.execute(sql.read("macros"))
    return database
