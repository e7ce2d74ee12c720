"""Asset checks. The engine's invariants block the write-back; those on people's files only warn."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

import dagster as dg
import polars as pl

from amicus import times
from amicus.assets import metadata
from amicus.assets.resources import Mount
from amicus.engine.checks import INVARIANTS, Invariant, inputs, violations
from amicus.engine.pipeline import Pipeline
from amicus.warehouse.store import Warehouse


class Check(NamedTuple):
    name: str
    assets: Sequence[str]
    claim: str
    failures: Callable[[Warehouse], dict[str, str]]  # The files that break it, each with a cause.
    reads: Sequence[str] = ()  # Tables, which must be current.
    blocking: bool = False


def step(mount: Mount, name: str, specs: list[dg.AssetSpec]) -> Callable[..., dg.AssetsDefinition]:
    """Make a function the step that gives these assets, and the checks on them."""
    checks = [
        dg.AssetCheckSpec(check.name, asset=asset, description=check.claim, blocking=check.blocking)
        for check in _checks(mount.pipeline)
        for asset in (spec.key for spec in specs)
        if asset.path[-1] in check.assets
    ]
    return dg.multi_asset(
        name=mount.named(name),
        specs=specs,
        check_specs=checks,
        can_subset=True,
        required_resource_keys={mount.resource_key},
    )


def inputs_of(context: dg.OpExecutionContext, pipeline: Pipeline) -> list[str]:
    """List the tables that the step's selected checks read."""
    selected = {key.name for key in context.selected_asset_check_keys}
    return [table for check in _checks(pipeline) if check.name in selected for table in check.reads]


def results(
    context: dg.OpExecutionContext, warehouse: Warehouse, pipeline: Pipeline, gone: Sequence[str]
) -> Iterator[dg.AssetCheckResult]:
    """Evaluate the step's selected checks. Each says when the files were last read."""
    checks = {check.name: check for check in _checks(pipeline, gone)}
    keys = sorted(context.selected_asset_check_keys)
    read_at = times.to_iso(datetime.fromtimestamp(warehouse.metadata.read_at, UTC))
    for key in keys:
        failures = checks[key.name].failures(warehouse)
        yield dg.AssetCheckResult(
            passed=not failures,
            asset_key=key.asset_key,
            check_name=key.name,
            severity=dg.AssetCheckSeverity["ERROR" if checks[key.name].blocking else "WARN"],
            description=f"The files were last read at {read_at}.",
            metadata=metadata.failures(failures) | {"files_last_read": read_at},
        )


def _checks(pipeline: Pipeline, gone: Sequence[str] = ()) -> Iterator[Check]:
    for each in INVARIANTS:
        reads, claim = inputs(each), str(each.__doc__).format(rules=pipeline.rules)
        yield Check(each.__name__, reads[:1], claim, partial(_broken, each, pipeline), reads, True)
    claim = "Every file could be read."
    yield Check("files_are_readable", ["user_files"], claim, lambda w: w.summary().unreadable)
    targets = [target.name for target in pipeline.targets]
    claim = "Every file that differed could be written."
    yield Check("files_are_writable", targets, claim, lambda w: w.summary().unwritable)
    claim = "The source has at least nine tenths of the users that the run before found."
    yield Check("fleet_has_not_shrunk", ["user_files"], claim, partial(_shrunk, gone))
    claim = "No source row is of a wrong type or time."
    yield _is_empty("no_rows_are_left_out", "rejected_rows", claim, by=("source_table", "reason"))
    claim = "The catalog has every book and scholar in use."
    yield _is_empty("books_and_scholars_are_known", "unknown_ids", claim, by=("kind",))


def _broken(invariant: Invariant, pipeline: Pipeline, warehouse: Warehouse) -> dict[str, str]:
    users = violations(invariant, warehouse.scan, pipeline.rules)
    return dict.fromkeys(users, "a fault in the pipeline, and not in this file")


def _shrunk(gone: Sequence[str], warehouse: Warehouse) -> dict[str, str]:
    """No file keeps their keys, so only the step that found them gone can name them."""
    summary = warehouse.summary()
    cause = f"{summary.users} of {summary.shrank_from} users are left"
    return dict.fromkeys(gone or ["the source"], cause) if summary.shrank_from else {}


def _is_empty(name: str, table: str, claim: str, by: Sequence[str]) -> Check:
    def failures(warehouse: Warehouse) -> dict[str, str]:
        counts = warehouse.scan(table).group_by("user_key", kind=pl.concat_str(by, separator=": "))
        causes = counts.len().select("user_key", cause=pl.format("{} ({})", "kind", "len"))
        # The ids themselves are text from a person's file, which the log would outlive.
        listed = pl.col("cause").sort().str.join("; ") + f"; the table {table} lists them"
        by_user = causes.group_by("user_key").agg(listed)
        return dict(by_user.sort("user_key").collect().iter_rows())

    return Check(name, [table], claim, failures, [table])
