"""Running a host's query on one person at a time, so that nobody's rows depend on another's."""

import duckdb
import polars as pl

from amicus.engine import duck
from amicus.engine.pipeline import Query
from amicus.engine.runner import Frames
from amicus.errors import InvalidInputError


def run_for_each_user(query: Query, inputs: Frames, values: dict[str, object]) -> pl.DataFrame:
    personal = {name: frame for name, frame in inputs.items() if "user_key" in frame.columns}
    nobody = inputs | {name: frame.clear() for name, frame in personal.items()}
    people: dict[object, Frames] = {}
    for name, frame in personal.items():
        for (key,), rows in frame.partition_by("user_key", as_dict=True).items():
            people.setdefault(key, dict(nobody))[name] = rows
    try:
        results = [duck.run(query.text, nobody, values).clear()]
    except duckdb.Error as error:
        raise InvalidInputError(f"{query.name}.sql failed: {error}".partition("\n")[0]) from None
    if results[0].schema.get("user_key") != pl.String:
        raise InvalidInputError(f"{query.name}.sql must give a text column user_key")
    for key, own in people.items():
        try:
            results.append(duck.run(query.text, own, values))
        except (duckdb.Error, pl.exceptions.PolarsError) as error:  # Its message quotes a value.
            cause = f"{type(error).__name__} on the rows of {key}"
            raise InvalidInputError(f"{query.name}.sql failed: {cause}") from None
        if results[-1]["user_key"].ne_missing(key).any():
            raise InvalidInputError(f"{query.name}.sql must give each row its own user's user_key")
    # DuckDB sums integers as decimals, which JSON would turn into text.
    sums = {n: t for n, t in results[0].schema.items() if isinstance(t, pl.Decimal)}
    return pl.concat(results).cast(
        {n: pl.Float64 if t.scale else pl.Int64 for n, t in sums.items()}
    )
