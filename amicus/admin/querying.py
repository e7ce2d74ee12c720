"""Querying a warehouse with DuckDB, which sees each table as a view and nothing else on disk."""

import logging
import mmap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import fsspec  # type: ignore[import-untyped]

from amicus import home
from amicus.errors import InvalidInputError
from amicus.report import stored
from amicus.settings import Settings
from amicus.warehouse.locating import folder_of
from amicus.warehouse.store import Warehouse
from amicus.warehouse.tables import BOOKKEEPING, TOTALS

log = logging.getLogger(__name__)

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,  # A table's name never stands for a variable of ours.
    "temp_directory": "",  # It would otherwise spill people's data into the current folder.
}
_LOCKED_DOWN = """
    set TimeZone = 'UTC';
    set enable_progress_bar = false;
    set allowed_directories = ['warehouse://'];
    set enable_external_access = false;
    set lock_configuration = true;
"""
_QUERIES = {"SELECT", "MULTI"}  # DuckDB parses a PIVOT as the second.

COLUMNS = """
    select table_name as "table", column_name as "column", data_type as type
    from information_schema.columns
    order by table_name, ordinal_position
"""


class Result(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]


def run(settings: Settings, query: str) -> Result:
    """Run one query on a source's warehouse. It takes no lock, so it holds up no run."""
    if query != query.encode(errors="replace").decode():
        raise InvalidInputError("the query is not valid UTF-8")
    named = settings.warehouse  # With a name, no source is needed.
    warehouse = Warehouse(home.sources() / named if named else folder_of(settings))
    if not warehouse.metadata.revision:
        raise stored.no_warehouse(settings)
    names = [name for name in warehouse.names() if name not in BOOKKEEPING]
    tables = {name: warehouse.path(name) for name in (*names, TOTALS) if warehouse.has(name)}
    if TOTALS not in tables and warehouse.path(TOTALS).exists():  # `has` warns of the others.
        log.warning("%s is damaged, or was changed by another program", warehouse.path(TOTALS))
    for warning in stored.staleness(warehouse, filter(warehouse.has, names)):
        log.warning("%s", warning)
    try:
        with _connected(tables) as con:
            statements = con.extract_statements(query)
            if len(statements) != 1 or statements[0].type.name not in _QUERIES:
                raise InvalidInputError(
                    "give one query, such as a select; the tables are read-only"
                )
            as_of = warehouse.metadata.time.replace(tzinfo=None)
            values = dict.fromkeys(statements[0].named_parameters & {"as_of"}, as_of)
            found = con.execute(query, values)
            return Result(_distinct(name for name, *_ in found.description), found.fetchall())
    except duckdb.Error as error:
        # The lines after a blank one draw an arrow under the query, which one line cannot show.
        raise InvalidInputError(str(error).partition("\n\n")[0]) from error
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # DuckDB's word for a Ctrl-C.
            raise KeyboardInterrupt from None
        raise


def _distinct(names: Iterable[str]) -> list[str]:
    """Name a second column `a` as `a_1`, so that a row can be a JSON object."""
    taken: list[str] = []
    for name in names:
        choices = chain([name], (f"{name}_{number}" for number in count(1)))
        taken.append(next(choice for choice in choices if choice not in taken))
    return taken


@contextmanager
def _connected(tables: Mapping[str, Path]) -> Iterator[duckdb.DuckDBPyConnection]:
    with ExitStack() as opened:
        files = {name: opened.enter_context(_mapped(path)) for name, path in tables.items()}
        con = opened.enter_context(duckdb.connect(config=_CONFIG))
        con.register_filesystem(_ReadOnlyFiles(files))
        for name in files:
            con.read_parquet(f"warehouse://{name}").create_view(name)
        con.execute(_LOCKED_DOWN)
        yield con


def _mapped(path: Path) -> mmap.mmap:
    """Hold the file as it is now, even if a run replaces it."""
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class _ReadOnlyFiles(fsspec.AbstractFileSystem):  # type: ignore[misc]
    """Open files, by name. DuckDB is given no real path: it may write to any that it may read."""

    protocol = "warehouse"
    cachable = False

    def __init__(self, files: Mapping[str, mmap.mmap]) -> None:
        super().__init__()
        self._files = files

    def info(self, path: str, **kwargs: Any) -> dict[str, Any]:
        return {"name": path, "type": "file", "size": len(self._content(path))}

    def cat_file(self, path: str, start: int = 0, end: int | None = None, **kwargs: Any) -> bytes:
        return self._content(path)[start:end]

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(0, UTC)

    def open(self, path: str, mode: str = "rb", **kwargs: Any) -> Any:
        if mode != "rb":
            raise PermissionError("the tables are read-only")
        return fsspec.spec.AbstractBufferedFile(self, path, cache_type="none")

    def _content(self, path: str) -> mmap.mmap:
        if (name := path.removeprefix("warehouse://")) not in self._files:
            raise FileNotFoundError(path)
        return self._files[name]
