"""Running a query on DuckDB, over Polars frames, and asking its parser what the query reads."""

import json
import os
import re
import threading
from collections import deque
from collections.abc import Hashable, Iterator, Mapping
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple

import duckdb
import polars as pl

from amicus import sql

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "async_threads": 0,  # They read files, and no query of ours does.
}
_ROWS_WORTH_OPTIMIZING = 5_000
_ROWS_WORTH_THREADS = 50_000
_IDLE_PLANS_PER_QUERY = 4
_COMMENT_STRING_OR_PARAMETER = re.compile(r"--.*|'[^']*'|\$(?P<parameter>\w+)")
# Ctrl-C, or Dagster's own interrupt, while DuckDB read a frame.
_INTERRUPTED = re.compile(r"failed: \w*Interrupt")
_FUNCTION = re.compile(r'"function_name":"(\w+)"')
_UNSTORABLE = re.compile(r"\b(INTERVAL|MAP|UNION|BLOB|BIT|BIGNUM|GEOMETRY|VARIANT)\b")
_REAL_CLOCK = re.compile(
    r'"function_name":"(now|today|ago|(get_|current_|local|transaction_)+(date|time|timestamp))"'
    r'|"column_names":\["(current_date|(current_|local)time(stamp)?)"',
    re.IGNORECASE,
)
_lock = threading.Lock()


class Lineage(NamedTuple):
    tables: tuple[str, ...]
    parameters: tuple[str, ...]
    functions: tuple[str, ...]
    takes_sample: bool


def run(
    query: str,
    inputs: Mapping[str, pl.DataFrame],
    parameters: Mapping[str, object],
    *,
    keep_plan: bool = False,
) -> pl.DataFrame:
    """Run a query that sees `inputs` and no other table, with the `parameters` that it names.

    For one user's rows, planning is most of the cost, and `keep_plan` saves it. It suits only a
    query that needs no optimizer: one whose joins have their conditions in `on`.
    """
    named = {name: parameters[name] for name in lineage(query).parameters}
    most_rows = max((frame.height for frame in inputs.values()), default=0)
    try:
        if keep_plan and most_rows < _ROWS_WORTH_OPTIMIZING:
            return _run_kept_plan(query, inputs, named)
        with cursor(threaded=most_rows >= _ROWS_WORTH_THREADS) as con:
            for table, frame in inputs.items():
                con.register(table, _Stream(frame))
            return _frame(con.sql(query, params=named))
    except (duckdb.Error, pl.exceptions.PolarsError) as error:
        if _INTERRUPTED.search(str(error)):
            raise KeyboardInterrupt from None
        raise


@cache
def lineage(query: str) -> Lineage:
    with cursor() as con:
        [(text,)] = con.execute("select json_serialize_sql(?)", [query]).fetchall()
    if (parsed := json.loads(text))["error"] or len(parsed["statements"]) != 1:
        raise ValueError(parsed.get("error_message", "it must be one select statement"))
    if _REAL_CLOCK.search(text):  # Its rows would be kept, and go stale.
        raise ValueError("it reads the clock; use $as_of")
    (statement,) = parsed["statements"]
    parameters = sorted(entry["key"] for entry in statement["named_param_map"])
    tables = sorted(set(_tables(statement, frozenset())))
    functions = sorted({name.lower() for name in _FUNCTION.findall(text)})
    return Lineage(tuple(tables), tuple(parameters), tuple(functions), '"sample_size":' in text)


def header(query: str) -> str:
    """Return a query's opening comment, which gives its grain."""
    return " ".join(re.findall(r"^-- (.*)", query.partition("\n\n")[0], re.MULTILINE))


def cursor(*, threaded: bool = False) -> duckdb.DuckDBPyConnection:
    with _lock:
        return _database(threaded).cursor()


class _Stream:
    """Shows only a table's Arrow stream interface, so that neither engine needs pyarrow."""

    def __init__(self, table: pl.DataFrame | duckdb.DuckDBPyRelation) -> None:
        self.table = table

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)


class _Plan:
    """A prepared query on a connection of its own, for one thread at a time."""

    def __init__(self, query: str, inputs: Mapping[str, pl.DataFrame], execute: str) -> None:
        self._empty = {name: frame.clear() for name, frame in inputs.items()}
        self._streams = {name: _Stream(frame) for name, frame in self._empty.items()}
        self._con = cursor()
        # With its optimizer on, DuckDB plans a prepared query again each time that it runs.
        self._con.execute("SET SESSION enable_optimizer = false")
        for name, stream in self._streams.items():
            self._con.register(name, stream)
        self._con.execute(f"PREPARE kept AS {query}")
        self._columns = _frame(self._con.sql(execute)).schema

    def run(self, inputs: Mapping[str, pl.DataFrame], execute: str) -> pl.DataFrame:
        self._show(inputs)
        try:
            rows = self._con.execute(execute).fetchall()  # Arrow would take a second statement.
        finally:
            self._show(self._empty)
        return pl.DataFrame(rows, self._columns, orient="row")

    def _show(self, frames: Mapping[str, pl.DataFrame]) -> None:
        for name, stream in self._streams.items():
            stream.table = frames[name]


def _run_kept_plan(
    query: str, inputs: Mapping[str, pl.DataFrame], named: Mapping[str, object]
) -> pl.DataFrame:
    """Borrow an idle plan, or make one. A plan that fails is not used again."""
    text, arguments = _for_preparing(query, named)
    execute = f"EXECUTE kept({', '.join(arguments)})" if arguments else "EXECUTE kept"
    idle = _idle_plans(text, tuple((name, *frame.schema.items()) for name, frame in inputs.items()))
    try:
        plan = idle.pop()
    except IndexError:
        plan = _Plan(text, inputs, execute)
    rows = plan.run(inputs, execute)
    idle.append(plan)
    return rows


def _for_preparing(query: str, named: Mapping[str, object]) -> tuple[str, list[str]]:
    """Write the rules into a query, and give each use of the time a parameter of its own.

    DuckDB keeps no plan for a query that uses one parameter twice.
    """
    arguments: list[str] = []

    def replacement(found: re.Match[str]) -> str:
        if not (name := found["parameter"]):
            return found[0]
        literal = str(duckdb.ConstantExpression(named[name]))
        if not isinstance(named[name], datetime):
            return literal
        arguments.append(literal)
        return f"${len(arguments)}::TIMESTAMP"

    return _COMMENT_STRING_OR_PARAMETER.sub(replacement, query), arguments


@lru_cache(maxsize=128)
def _idle_plans(query: str, columns: Hashable) -> deque[_Plan]:
    """A plan holds only for inputs that have the `columns` which it was made for."""
    return deque(maxlen=_IDLE_PLANS_PER_QUERY)


def _frame(rows: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    if found := _UNSTORABLE.search(str(rows.types)):
        raise duckdb.Error(f"a table cannot hold {found[0]}; cast it to a number or text")
    return pl.DataFrame(_Stream(rows))


def _tables(node: object, ctes: frozenset[str]) -> Iterator[str]:
    if isinstance(node, dict):
        if node.get("type") == "BASE_TABLE" and node["table_name"].lower() not in ctes:
            yield node["table_name"].lower()
        if node.get("type") == "RECURSIVE_CTE_NODE":
            ctes |= {node["cte_name"].lower()}
        for cte in node.get("cte_map", {}).get("map", ()):
            yield from _tables(cte["value"], ctes)
            ctes |= {cte["key"].lower()}
        yield from _tables([child for key, child in node.items() if key != "cte_map"], ctes)
    elif isinstance(node, list):
        for child in node:
            yield from _tables(child, ctes)


@cache
def _database(threaded: bool) -> duckdb.DuckDBPyConnection:
    # One user's rows are quicker without threads, and a process that has none can fork.
    database = duckdb.connect(config=_CONFIG if threaded else _CONFIG | {"threads": 1})
    # It would otherwise spill people's data into the current folder.
    database.execute("SET temp_directory = ''; SET enable_external_access = false")
    database.execute(sql.read("macros"))
    return database


# A child would crash as it exits, on closing a database whose threads it does not have.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_database.cache_clear)
    os.register_at_fork(before=_idle_plans.cache_clear)
