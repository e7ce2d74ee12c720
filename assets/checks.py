"""Asset checks. The engine's invariants block the write-back; those on people's files only warn."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import dagster as dg
import polars as pl

from amicus.assets import metadata
from amicus.assets.resources import Mount
from amicus.engine.invariants import INVARIANTS, Invariant
from amicus.fleet import tables
from amicus.fleet.building import build
from amicus.fleet.opening import Fleet
from amicus.userfile.targets import TARGETS

Verdict = tuple[bool, dict[str, Any]]  # Whether it passed, and the details.


@dataclass(frozen=True)
class Check:
    name: str
    table: str
    claim: str
    evaluate: Callable[[Fleet], Verdict]
    blocking: bool = False


def specs(mount: Mount, names: Iterable[str]) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(
            check.name,
            asset=mount.key(check.table),
            description=check.claim.format(rules=mount.rules),
            blocking=check.blocking,
        )
        for name in names
        for check in CHECKS
        if check.table == name
    ]


def results(
    mount: Mount, context: dg.AssetExecutionContext, fleet: Fleet
) -> list[dg.AssetCheckResult]:
    """Of the checks that the run selected from this step."""
    found = []
    for check in CHECKS:
        if (
            dg.AssetCheckKey(mount.key(check.table), check.name)
            in context.selected_asset_check_keys
        ):
            passed, details = check.evaluate(fleet)
            found.append(
                dg.AssetCheckResult(
                    passed=passed,
                    asset_key=mount.key(check.table),
                    check_name=check.name,
                    severity=dg.AssetCheckSeverity["ERROR" if check.blocking else "WARN"],
                    metadata=details,
                )
            )
    return found


def _holds(invariant: Invariant, fleet: Fleet) -> Verdict:
    build(fleet, *invariant.tables)
    violations = sum(
        invariant.offenders(tables.StoredRows(fleet, users), fleet.request.rules).height
        for users in tables.chunks(list(fleet.manifest.users()))
    )
    return not violations, {"violations": violations}


def _all_read(fleet: Fleet) -> Verdict:
    build(fleet, "user_files")
    unreadable = fleet.outcome().unreadable
    return not unreadable, metadata.failures(unreadable)


def _all_written(fleet: Fleet) -> Verdict:
    unwritable = fleet.outcome().unwritable
    return not unwritable, metadata.failures(unwritable)


def _not_shrunk(fleet: Fleet) -> Verdict:
    build(fleet, "user_files")
    outcome, latest = fleet.outcome(), fleet.manifest.latest
    details = {"users": outcome.users, "users_before": latest.users_before}
    gone = metadata.files("files", dict.fromkeys(latest.gone, "gone"))
    return outcome.shrank_from is None, details | gone


def _is_empty(table: str, by: list[str], fleet: Fleet) -> Verdict:
    build(fleet, table)
    found = fleet.warehouse[table].read()
    rows = dict(found.group_by("user_key", maintain_order=True).len().iter_rows())
    details = {"rows": found.height, "users": len(rows), **metadata.files("files", rows)}
    if rows:
        details["counts"] = metadata.table(found.group_by(by).agg(rows=pl.len()).sort(by))
    return not rows, details


CHECKS = (
    *(Check(i.name, i.tables[0], i.claim, partial(_holds, i), blocking=True) for i in INVARIANTS),
    Check("files_are_readable", "user_files", "Every file of the source could be read.", _all_read),
    Check(
        "fleet_has_not_shrunk",
        "user_files",
        "The source has at least nine tenths of the users that the run before found.",
        _not_shrunk,
    ),
    Check(
        "no_rows_are_left_out",
        "rejected_rows",
        "No source row is of a wrong type or time.",
        partial(_is_empty, "rejected_rows", ["source_table", "reason"]),
    ),
    Check(
        "books_and_scholars_are_known",
        "unknown_ids",
        "The catalog has every book and scholar in use.",
        partial(_is_empty, "unknown_ids", ["kind"]),
    ),
    *(
        Check(
            "files_are_writable", t.name, "Every file that differed could be written.", _all_written
        )
        for t in TARGETS
    ),
)
