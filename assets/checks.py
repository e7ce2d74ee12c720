"""Asset checks. The engine's invariants block the write-back; those on people's files only warn."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

import dagster as dg
import polars as pl

from amicus import times
from amicus.assets import metadata
from amicus.assets.resources import Mount
from amicus.engine.checks import INVARIANTS, Invariant
from amicus.fleet.manifest import Summary
from amicus.fleet.warehouse import Warehouse
from amicus.profile.rules import Rules

Verdict = tuple[bool, dict[str, Any]]  # Whether it passed, and the details.


@dataclass(frozen=True)
class Check:
    name: str
    asset: str
    claim: str
    evaluate: Callable[[Warehouse, Rules], Verdict]
    reads: Sequence[str] = ()  # Tables, which must be current.
    blocking: bool = False


def checks_on(mount: Mount, assets: Collection[str]) -> list[Check]:
    every = [
        *(
            Check(i.name, i.tables[0], i.claim, partial(_holds, i), i.tables, blocking=True)
            for i in INVARIANTS
        ),
        Check("files_are_readable", "user_files", "Every file could be read.", _all_read),
        Check(
            "fleet_has_not_shrunk",
            "user_files",
            "The source has at least nine tenths of the users that the run before found.",
            _not_shrunk,
        ),
        _is_empty(
            "no_rows_are_left_out",
            "rejected_rows",
            "No source row is of a wrong type or time.",
            by=("source_table", "reason"),
        ),
        _is_empty(
            "books_and_scholars_are_known",
            "unknown_ids",
            "The catalog has every book and scholar in use.",
            by=("kind",),
        ),
        *(
            Check(
                "files_are_writable",
                t.name,
                "Every file that differed could be written.",
                _all_written,
            )
            for t in mount.pipeline.targets
        ),
    ]
    return [check for check in every if check.asset in assets]


def specs(mount: Mount, checks: Sequence[Check]) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(
            check.name,
            asset=mount.key(check.asset),
            description=check.claim.format(rules=mount.pipeline.rules),
            blocking=check.blocking,
        )
        for check in checks
    ]


def selected(
    mount: Mount, context: dg.AssetExecutionContext, checks: Sequence[Check]
) -> list[Check]:
    keys = context.selected_asset_check_keys
    return [c for c in checks if dg.AssetCheckKey(mount.key(c.asset), c.name) in keys]


def results(
    mount: Mount, checks: Sequence[Check], warehouse: Warehouse, rules: Rules
) -> list[dg.AssetCheckResult]:
    """Evaluate checks on the warehouse. Each says when the files were last read."""
    read_at = times.to_iso(datetime.fromtimestamp(warehouse.ledger.read_at, UTC))
    return [
        dg.AssetCheckResult(
            passed=passed,
            asset_key=mount.key(check.asset),
            check_name=check.name,
            severity=dg.AssetCheckSeverity["ERROR" if check.blocking else "WARN"],
            description=f"The files were last read at {read_at}.",
            metadata=details | {"files_last_read": read_at},
        )
        for check in checks
        for passed, details in [check.evaluate(warehouse, rules)]
    ]


def _holds(invariant: Invariant, warehouse: Warehouse, rules: Rules) -> Verdict:
    violations = invariant.violations(warehouse, rules)
    return not violations, {"violations": violations}


def _all_read(warehouse: Warehouse, rules: Rules) -> Verdict:
    unreadable = Summary.of(warehouse).unreadable
    return not unreadable, metadata.failures(unreadable)


def _all_written(warehouse: Warehouse, rules: Rules) -> Verdict:
    unwritable = Summary.of(warehouse).unwritable
    return not unwritable, metadata.failures(unwritable)


def _not_shrunk(warehouse: Warehouse, rules: Rules) -> Verdict:
    summary = Summary.of(warehouse)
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

    return Check(name, table, claim, evaluate, [table])
