"""Asset checks. The engine's invariants block the write-back; those on people's files only warn."""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

import dagster as dg
import polars as pl

from amicus import times
from amicus.assets import metadata
from amicus.assets.resources import Mount
from amicus.engine.checks import INVARIANTS, Invariant, inputs, violations
from amicus.engine.pipeline import Pipeline
from amicus.fleet import run
from amicus.fleet.manifest import Summary
from amicus.fleet.warehouse import Warehouse
from amicus.profile.rules import Rules
from amicus.settings import Settings

Verdict = tuple[bool, dict[str, Any]]  # Whether it passed, and the details.


class Check(NamedTuple):
    name: str
    assets: Sequence[str]
    claim: str
    evaluate: Callable[[Warehouse, Rules], Verdict]
    reads: Sequence[str] = ()  # Tables, which must be current.
    blocking: bool = False


def specs(mount: Mount, assets: Collection[str]) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(
            check.name,
            asset=mount.key(asset),
            description=check.claim.format(rules=mount.pipeline.rules),
            blocking=check.blocking,
        )
        for check in _checks(mount.pipeline)
        for asset in check.assets
        if asset in assets
    ]


def results(
    context: dg.AssetExecutionContext, warehouse: Warehouse, pipeline: Pipeline, settings: Settings
) -> Iterator[dg.AssetCheckResult]:
    """Evaluate the step's selected checks. Each says when the files were last read."""
    checks = {check.name: check for check in _checks(pipeline)}
    keys = sorted(context.selected_asset_check_keys)
    run.build(warehouse, pipeline, settings, [t for key in keys for t in checks[key.name].reads])
    read_at = times.to_iso(datetime.fromtimestamp(warehouse.ledger.read_at, UTC))
    for key in keys:
        passed, details = checks[key.name].evaluate(warehouse, pipeline.rules)
        yield dg.AssetCheckResult(
            passed=passed,
            asset_key=key.asset_key,
            check_name=key.name,
            severity=dg.AssetCheckSeverity["ERROR" if checks[key.name].blocking else "WARN"],
            description=f"The files were last read at {read_at}.",
            metadata=details | {"files_last_read": read_at},
        )


def _checks(pipeline: Pipeline) -> Iterator[Check]:
    for each in INVARIANTS:
        reads, holds = inputs(each), partial(_holds, each)
        yield Check(each.__name__, reads[:1], each.__doc__ or "", holds, reads, blocking=True)
    claim = "Every file could be read."
    yield Check("files_are_readable", ["user_files"], claim, _none(lambda last: last.unreadable))
    targets = [target.name for target in pipeline.targets]
    claim = "Every file that differed could be written."
    yield Check("files_are_writable", targets, claim, _none(lambda last: last.unwritable))
    claim = "The source has at least nine tenths of the users that the run before found."
    yield Check("fleet_has_not_shrunk", ["user_files"], claim, _not_shrunk)
    claim = "No source row is of a wrong type or time."
    yield _is_empty("no_rows_are_left_out", "rejected_rows", claim, by=("source_table", "reason"))
    claim = "The catalog has every book and scholar in use."
    yield _is_empty("books_and_scholars_are_known", "unknown_ids", claim, by=("kind",))


def _holds(invariant: Invariant, warehouse: Warehouse, rules: Rules) -> Verdict:
    count = violations(invariant, warehouse, rules)
    return not count, {"violations": count}


def _none(failures: Callable[[Summary], dict[str, str]]) -> Callable[[Warehouse, Rules], Verdict]:
    def evaluate(warehouse: Warehouse, rules: Rules) -> Verdict:
        causes = failures(Summary(warehouse))
        return not causes, metadata.failures(causes)

    return evaluate


def _not_shrunk(warehouse: Warehouse, rules: Rules) -> Verdict:
    summary = Summary(warehouse)
    details = {"users": summary.users, "users_before": warehouse.ledger.users_before}
    gone = metadata.files("files", dict.fromkeys(warehouse.gone, "gone"))
    return summary.shrank_from is None, details | gone


def _is_empty(name: str, table: str, claim: str, by: Sequence[str]) -> Check:
    def evaluate(warehouse: Warehouse, rules: Rules) -> Verdict:
        keys = ["user_key", *by]
        counts = warehouse.scan(table).group_by(keys).agg(rows=pl.len()).sort(keys).collect()
        rows = dict(
            counts.group_by("user_key", maintain_order=True).agg(pl.sum("rows")).iter_rows()
        )
        details = {"rows": sum(rows.values()), "users": len(rows), **metadata.files("files", rows)}
        if rows:
            details["counts"] = metadata.table(counts.head(metadata.FILES_NAMED))
        return not rows, details

    return Check(name, [table], claim, evaluate, [table])
