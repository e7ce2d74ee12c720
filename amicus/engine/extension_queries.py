"""An extension's queries: what they may call, and running them on one person at a time."""

from functools import cache

import duckdb
import polars as pl

from amicus.engine import duck
from amicus.engine.pipeline import Query
from amicus.engine.runner import Frames
from amicus.errors import ExtensionError, InvalidInputError

# `error` is marked volatile only so that DuckDB does not call it while planning.
_VOLATILE = """
select distinct function_name from duckdb_functions()
where stability = 'VOLATILE' and function_name != 'error'"""


def require_repeatable(query: Query) -> None:
    """Refuse a query that can give other rows for the same input. Its rows are kept and reused."""
    found = duck.lineage(query.text)
    causes = [f"calls {name}()" for name in found.functions if name in _volatile_functions()]
    if found.takes_sample:
        causes.append("takes a sample")
    if causes:
        raise InvalidInputError(
            f"{query.name}.sql cannot be used: it {causes[0]}, which can differ from run to run"
        )


def run_for_each_user(query: Query, inputs: Frames, values: dict[str, object]) -> pl.DataFrame:
    """Run a query on one person at a time, so that nobody's rows depend on another's."""
    personal = {name: frame for name, frame in inputs.items() if "user_key" in frame.columns}
    nobody = inputs | {name: frame.clear() for name, frame in personal.items()}
    people: dict[str, Frames] = {}
    for name, frame in personal.items():
        for (key,), rows in frame.partition_by("user_key", as_dict=True).items():
            people.setdefault(key, dict(nobody))[name] = rows

    results = [_no_rows(query, nobody, values)]
    causes: dict[str, str] = {}
    for key, own in people.items():
        try:
            rows = duck.run(query.text, own, values).cast(results[0].schema)
        except (duckdb.Error, pl.exceptions.PolarsError) as error:  # Its message quotes a value.
            causes[key] = f"{query.name}.sql failed with {type(error).__name__}"
            continue
        if rows["user_key"].ne_missing(key).any():
            causes[key] = f"{query.name}.sql must give each row its own user's user_key"
        results.append(rows)
    if causes:
        raise ExtensionError(causes)
    return pl.concat(results)


def _no_rows(query: Query, nobody: Frames, values: dict[str, object]) -> pl.DataFrame:
    """Give the query's columns. A failure here is the query's own, and can be quoted."""
    try:
        empty = duck.run(query.text, nobody, values).clear()
    except duckdb.Error as error:
        raise InvalidInputError(f"{query.name}.sql failed: {error}".partition("\n")[0]) from None
    if empty.schema.get("user_key") != pl.String:
        raise InvalidInputError(f"{query.name}.sql must give a text column user_key")
    # DuckDB sums integers as decimals, which JSON would turn into text.
    sums = {name: kind for name, kind in empty.schema.items() if isinstance(kind, pl.Decimal)}
    return empty.cast(
        pl.Schema({name: float if kind.scale else int for name, kind in sums.items()})
    )


@cache
def _volatile_functions() -> frozenset[str]:
    with duck.cursor() as con:
        return frozenset(name for (name,) in con.execute(_VOLATILE).fetchall())
