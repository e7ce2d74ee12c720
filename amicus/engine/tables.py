"""A pipeline's tables: what each one reads, and how it is built. Each is one Dagster asset."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from inspect import signature
from string import Template

import polars as pl

from amicus.catalog import Book, Scholar
from amicus.engine import duck, extension_queries, profiles
from amicus.engine.columns import good_rows
from amicus.engine.pipeline import EXTENSIONS, Mapper, Pipeline, Query
from amicus.engine.runner import Frames, Table, Tables
from amicus.engine.signals import profile_signals
from amicus.errors import InvalidInputError
from amicus.profile.rules import RECENT_CHAPTERS, TOP_SCHOLARS, Rules
from amicus.userfile.sources import UNREADABLE_ROWS


@lru_cache(maxsize=8)
def tables_of(pipeline: Pipeline) -> Tables:
    found = {table.name: table for table in _all(pipeline)}
    for table in found.values():
        if missing := sorted(set(table.inputs) - found.keys()):
            raise InvalidInputError(f"{table.name} reads {missing[0]}, and there is no such table")
    try:
        order = TopologicalSorter({name: table.inputs for name, table in found.items()})
        return Tables((name, found[name]) for name in order.static_order())
    except CycleError as error:
        raise InvalidInputError(f"tables read one another: {' > '.join(error.args[1])}") from None


def _all(pipeline: Pipeline) -> Iterable[Table]:
    extracted = {
        "user_files": "One row per user.db that can be read and has not opted out: the person's"
        " settings, and the source tables that it lacks. Only files that changed are read.",
        UNREADABLE_ROWS: "One row per source row that holds a value of the wrong type.",
    } | {source.name: f"{source.description} From `{source.table}`." for source in pipeline.sources}
    for name, description in extracted.items():
        yield Table(name, "extract", "sqlite", description)
    yield _catalog("book", Book._fields, pipeline.catalog.books.values())
    yield _catalog("scholar", Scholar._fields, pipeline.catalog.scholars.values())
    yield from (_query(query, pipeline.rules) for query in pipeline.queries)
    signals = tuple(signature(profile_signals).parameters)
    yield Table(
        "profile_signals",
        "signals",
        "polars",
        "One row per user: the nine signals, and the epoch second when the clock next moves them.",
        signals,
        lambda frames, *_: profile_signals(*(frames[name] for name in signals)),
    )
    rules = pipeline.rules
    yield Table(
        "profiles",
        "signals",
        "python",
        f"One row per user: the prose, of at most {rules.max_tokens} tokens, and the signals' JSON"
        f" and hash. It names a scholar at {rules.deep_opens} opens, and a tradition above a share"
        f" of {rules.tradition_share}. Optional sections that are on for all:"
        f" {', '.join(rules.optional_sections) or 'none'}.",
        ("user_files", *profiles.inputs(pipeline)),
        lambda *given: profiles.build(pipeline, tables_of(pipeline), *given),
        uses_clock=True,
    )
    staged = tuple(query.name for query in pipeline.queries if query.group == "staging")
    yield Table(
        "rejected_rows",
        "rollups",
        "polars",
        "One row per source row that was left out: its table, its key and the reason.",
        (UNREADABLE_ROWS, *staged),
        lambda frames, *_: rejected_rows(frames, staged),
    )


def rejected_rows(frames: Frames, staged: Iterable[str]) -> pl.DataFrame:
    """Gather the rows that extraction left out, and those that these tables mark as bad."""
    marked = (frames[name] for name in staged if "bad_row" in frames[name].columns)
    found = (frame.select("user_key", "bad_row").drop_nulls().unnest("bad_row") for frame in marked)
    return pl.concat([frames[UNREADABLE_ROWS], *found]).sort(pl.all())


def _catalog(noun: str, fields: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> Table:
    frame = pl.DataFrame(list(rows), dict.fromkeys(fields, pl.String), orient="row")
    description = f"One row per {noun} of the catalog: the bundled one, or the app's."
    return Table(f"catalog_{noun}s", "catalog", "python", description, (), lambda *_: frame)


def _query(query: Query, rules: Rules) -> Table:
    values = asdict(rules) | {"recent_chapters": RECENT_CHAPTERS, "top_scholars": TOP_SCHOLARS}
    try:
        lineage = duck.lineage(query.text)
    except ValueError as error:
        raise InvalidInputError(f"{query.name}.sql cannot be used: {error}") from None
    inputs, named = lineage.tables, lineage.parameters
    if unknown := set(named) - {*values, "as_of"}:
        raise InvalidInputError(f"{query.name}.sql names ${min(unknown)}, which is no rule")

    if query.group == EXTENSIONS:
        extension_queries.require_repeatable(query)
    of_no_rows: list[pl.DataFrame] = []  # Many people have no rows in most tables.

    def build(frames: Frames, as_of: datetime, mapper: Mapper) -> pl.DataFrame:
        given = {name: good_rows(frames[name]) for name in inputs}
        keys = (frame["user_key"] for frame in given.values() if "user_key" in frame.columns)
        users = max((column.n_unique() for column in keys), default=0)
        if not users and of_no_rows:
            return of_no_rows[0]
        parameters = values | {"as_of": as_of.replace(tzinfo=None)}
        if query.group == EXTENSIONS:
            rows = extension_queries.run_for_each_user(query, given, parameters)
        else:  # A run builds each table about once, but a server builds it for user after user.
            rows = duck.run(query.text, given, parameters, keep_plan=users == 1)
        of_no_rows[:] = [rows.clear()]
        return rows

    description = Template(duck.header(query.text)).safe_substitute(values, as_of="`as_of`")
    return Table(query.name, query.group, "duckdb", description, inputs, build, "as_of" in named)
