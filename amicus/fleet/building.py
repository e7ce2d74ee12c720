"""Bringing a stored table up to date from its stored inputs."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

import polars as pl

from amicus import times
from amicus.engine.context import Context, Frames
from amicus.engine.steps import STEPS, Step, is_dated, step_of
from amicus.fleet import extraction, tables
from amicus.fleet.opening import Fleet
from amicus.fleet.warehouse import Table


def build(fleet: Fleet, *names: str) -> None:
    """Inputs that are missing, damaged or outdated are built first. `fleet.built` lists them."""
    latest = fleet.manifest.latest
    if not latest.number or latest.require_opt_in != fleet.request.require_opt_in:
        extraction.extract(fleet)
    elif fleet.options.as_of and latest.run != fleet.run:
        extraction.redate(fleet)
    _build(
        fleet,
        [table for name in names for table in (STEPS[name].outputs if name in STEPS else [name])],
    )


def _build(fleet: Fleet, names: Sequence[str]) -> None:
    # Building one may find a raw table damaged, and the new extraction then outdates the others.
    while outdated := next((name for name in names if not tables.is_current(fleet, name)), None):
        if step := step_of(outdated):
            _build(fleet, step.inputs)
            _build_step(fleet, step)
        elif outdated == "user_files":
            extraction.store_user_files(fleet)
        else:
            _extract_again(fleet)


def _extract_again(fleet: Fleet) -> None:
    user = fleet.options.user
    if fleet.manifest.latest.run == fleet.run:  # A run keeps its one `as_of`.
        fleet.date(fleet.manifest.entries[user].as_of if user else fleet.manifest.latest.as_of)
    extraction.extract(fleet)


def _build_step(fleet: Fleet, step: Step) -> None:
    if step.inputs:
        bases = {name: tables.base(fleet, name) for name in step.outputs}
        tables.replace_rows(fleet, bases, partial(_rows_for, fleet, step, bases[step.name]))
    else:
        rows = step.build({}, Context(fleet.request))
        fleet.warehouse.store(step.name, [rows.lazy()], tables.built_from(fleet, step.name))
    fleet.built.append(step.name)


def _rows_for(fleet: Fleet, step: Step, base: Table | None, keys: Sequence[str]) -> Frames:
    """A run for one user dates that user alone, so a table can hold more than one `as_of`."""
    by_time = defaultdict(list)
    for key in keys:
        by_time[fleet.manifest.entries[key].as_of if is_dated(step.name) else 0].append(key)
    results = []
    for epoch, users in by_time.items() or [(0, [])]:
        request, earlier = fleet.request._replace(as_of=datetime.fromtimestamp(epoch, UTC)), None
        if base and times.parse(base.built_from["as_of"]) <= request.as_of:
            earlier = partial(tables.rows_of, base.scan(), users)
        context = Context(request, fleet.workers, earlier)
        results.append(step.run(tables.StoredRows(fleet, users), context))
    return {name: pl.concat(result[name] for result in results) for name in step.outputs}
