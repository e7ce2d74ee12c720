"""Running a query on DuckDB, over Polars frames, and asking its parser what the query reads."""

import json
import os
import re
import threading
from collections.abc import Iterator, Mapping
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import duckdb
import polars as pl

from amicus import sql
from amicus.engine.pipeline import Query
from amicus.engine.runner import Frames
from amicus.errors import ExtensionError, InvalidInputError

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "async_threads": 0,  # They read files, and no query of ours does.
}
_ROWS_WORTH_THREADS = 50_000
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


def run(
    query: str, inputs: Mapping[str, pl.DataFrame], parameters: Mapping[str, object]
) -> pl.DataFrame:
    """Run a query that sees `inputs` and no other table, with the `parameters` that it names."""
    named = {name: parameters[name] for name in lineage(query).parameters}
    with cursor(threaded=any(f.height >= _ROWS_WORTH_THREADS for f in inputs.values())) as con:
        try:
            for table, frame in inputs.items():
                con.register(table, _stream(frame))
            rows = con.sql(query, params=named)
            if found := _UNSTORABLE.search(str(rows.types)):
                raise duckdb.Error(f"a table cannot hold {found[0]}; cast it to a number or text")
            return pl.DataFrame(_stream(rows))
        except (duckdb.Error, pl.exceptions.PolarsError) as error:
            if "failed: KeyboardInterrupt" in str(error):  # A Ctrl-C, while DuckDB read a frame.
                raise KeyboardInterrupt from None
            raise


def run_for_each_user(query: Query, inputs: Frames, values: dict[str, object]) -> pl.DataFrame:
    """Run a host's query on one person at a time, so that nobody's rows depend on another's."""
    personal = {name: frame for name, frame in inputs.items() if "user_key" in frame.columns}
    nobody = inputs | {name: frame.clear() for name, frame in personal.items()}
    people: dict[str, Frames] = {}
    for name, frame in personal.items():
        for (key,), rows in frame.partition_by("user_key", as_dict=True).items():
            people.setdefault(key, dict(nobody))[name] = rows
    try:
        empty = run(query.text, nobody, values).clear()
    except duckdb.Error as error:
        raise InvalidInputError(f"{query.name}.sql failed: {error}".partition("\n")[0]) from None
    if empty.schema.get("user_key") != pl.String:
        raise InvalidInputError(f"{query.name}.sql must give a text column user_key")
    # DuckDB sums integers as decimals, which JSON would turn into text.
    sums = {name: kind for name, kind in empty.schema.items() if isinstance(kind, pl.Decimal)}
    numbers = pl.Schema({name: float if kind.scale else int for name, kind in sums.items()})
    results = [empty.cast(numbers)]
    causes: dict[str, str] = {}
    for key, own in people.items():
        try:
            results.append(run(query.text, own, values).cast(numbers))
        except (duckdb.Error, pl.exceptions.PolarsError) as error:  # Its message quotes a value.
            causes[key] = f"{query.name}.sql failed with {type(error).__name__}"
        else:
            if results[-1]["user_key"].ne_missing(key).any():
                causes[key] = f"{query.name}.sql must give each row its own user's user_key"
    if causes:
        raise ExtensionError(causes)
    return pl.concat(results)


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
    return Lineage(tuple(sorted(set(_tables(statement, frozenset())))), tuple(parameters))


def header(query: str) -> str:
    """Return a query's opening comment, which gives its grain."""
    return " ".join(re.findall(r"^-- (.*)", query.partition("\n\n")[0], re.MULTILINE))


def cursor(*, threaded: bool = False) -> duckdb.DuckDBPyConnection:
    with _lock:
        return _database(threaded).cursor()


def _stream(table: Any) -> Any:
    """Show only the Arrow stream interface, so that neither engine needs pyarrow."""
    return SimpleNamespace(__arrow_c_stream__=table.__arrow_c_stream__)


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
