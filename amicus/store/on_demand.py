"""The pipeline on one open file, in memory. It imports the engines, and writes nothing."""

import json
import logging
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime
from typing import Any

import polars as pl

from amicus.engine import checks, profiles, runner
from amicus.engine.pipeline import Pipeline
from amicus.engine.raw import raw_tables, unknown_table_warnings
from amicus.engine.runner import Frames
from amicus.engine.tables import rejected_rows, tables_of
from amicus.engine.updates import update_for
from amicus.profile import prose
from amicus.profile.app_hash import app_hash
from amicus.profile.draft import facts_of
from amicus.profile.signals import Focus
from amicus.settings import Settings
from amicus.sqlite.connection import Connection
from amicus.userfile.extract import FileState, extract
from amicus.userfile.publish import Update
from amicus.userfile.sources import Source
from amicus.userfile.targets import PROFILE, Target

log = logging.getLogger(__name__)


def update(
    connection: Connection,
    pipeline: Pipeline,
    settings: Settings,
    as_of: datetime,
    targets: Collection[Target] = (PROFILE,),
) -> Update:
    """Extract, build and check, and return what the file should hold."""
    row_targets = [target for target in targets if target != PROFILE]

    def needed(state: FileState) -> list[str]:
        choices = state.choices(settings.app_compat)
        for_profile = profiles.inputs(pipeline, choices) if PROFILE in targets else []
        return [*for_profile, *(target.made_from for target in row_targets)]

    state, memory = _built(connection, pipeline, settings, as_of, needed)
    if state.opted_out:
        return update_for(state, {}, pipeline, settings, as_of)
    # A section that is off for this person has no rows.
    off = dict.fromkeys(profiles.inputs(pipeline), pl.DataFrame())
    names = [target.made_from for target in targets]
    memory |= runner.build(tables_of(pipeline), names, off | memory, as_of)
    checks.enforce(memory, lambda name: memory[name].lazy(), pipeline.rules, engine="in-memory")
    results = {target.name: memory[target.made_from].drop("user_key").rows() for target in targets}
    bad_rows = rejected_rows(memory, memory.keys() & tables_of(pipeline)["rejected_rows"].inputs)
    found = update_for(state, results, pipeline, settings, as_of)
    return found._replace(bad_rows=bad_rows.drop("user_key").rows())


def explain(
    connection: Connection, pipeline: Pipeline, settings: Settings, as_of: datetime
) -> list[prose.SectionExplanation]:
    """Explain each section. Someone who has opted out has none."""
    state, memory = _built(
        connection, pipeline, settings, as_of, lambda _: profiles.inputs(pipeline)
    )
    if state.opted_out:
        return []
    (row,) = map(json.loads, profiles.signal_rows(pipeline, tables_of(pipeline), memory, as_of))
    facts, choices = facts_of(row, pipeline.sections, pipeline.catalog, pipeline.rules, as_of)
    # The book that comes nearest to a focus is the focus under the lowest threshold.
    del memory["current_focus"]
    lenient = replace(pipeline, rules=replace(pipeline.rules, focus_chapters=1))
    runner.build(tables_of(lenient), ["current_focus"], memory, as_of)
    leaders = memory["current_focus"].select(*Focus.__annotations__).rows()
    focus = (Focus(book_id=b, chapters_in_range=n, days_in_range=d) for b, n, d in leaders)
    return prose.explain(replace(facts, leading_book=next(focus, None)), choices, pipeline.sections)


def hash_of_the_app(
    connection: Connection, pipeline: Pipeline, settings: Settings, as_of: datetime
) -> tuple[str, int | None] | None:
    """Return the hash that the app computes, and the epoch second at which the clock changes it."""
    settings = replace(settings, app_compat=True)
    state, memory = _built(connection, pipeline, settings, as_of, lambda _: ["app_signals"])
    if state.opted_out:
        return None
    row = memory["app_signals"].row(0, named=True)
    return app_hash(row), row["changes_at"]


def rows_for(
    connection: Connection, pipeline: Pipeline, settings: Settings, as_of: datetime, target: Target
) -> list[tuple[Any, ...]]:
    """Return the rows that a run would copy into the file."""
    state, memory = _built(connection, pipeline, settings, as_of, lambda _: [target.made_from])
    return [] if state.opted_out else memory[target.made_from].drop("user_key").rows()


def _built(
    connection: Connection,
    pipeline: Pipeline,
    settings: Settings,
    as_of: datetime,
    needed: Callable[[FileState], list[str]],
) -> tuple[FileState, Frames]:
    """Build the tables that are `needed`, reading only the sources that they are made from."""
    tables = tables_of(pipeline)

    def sources(state: FileState) -> list[Source]:
        names = tables.sources_of(needed(state))
        return [source for source in pipeline.sources if source.name in names]

    state, rows = extract(
        connection, sources, pipeline.row_targets, require_opt_in=settings.require_opt_in
    )
    if state.opted_out:
        return state, {}
    memory = raw_tables(sources(state), {"user": (state.choices(settings.app_compat), rows)})
    for warning in unknown_table_warnings(pipeline, memory["user_files"].lazy()):
        log.warning("%s", warning)
    runner.build(tables, needed(state), memory, as_of)
    return state, memory
