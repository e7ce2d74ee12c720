"""Asset checks. Those of the engine block the write-back; those on the input only warn."""

from typing import Any

import dagster as dg
import polars as pl

from amicus.assets import metadata
from amicus.engine.checks import CHECKS, Check
from amicus.fleet.refresh import Refresh


def _blocking(check: Check) -> dg.AssetChecksDefinition:
    @dg.asset_check(asset=check.table, name=check.name, description=check.claim, blocking=True)
    def claim(refresh: dg.ResourceParam[Refresh]) -> dg.AssetCheckResult:
        violations = refresh.violations(check)
        return dg.AssetCheckResult(passed=not violations, metadata={"violations": violations})

    return claim


@dg.asset_check(asset="user_files", description="Every file of the source could be read.")
def files_are_readable(refresh: dg.ResourceParam[Refresh]) -> dg.AssetCheckResult:
    refresh.build("user_files")
    unreadable = refresh.report.unreadable
    return _warning(passed=not unreadable, details=metadata.failures(unreadable))


@dg.asset_check(asset="rejected_rows", description="No source row is of a wrong type or time.")
def no_rows_are_left_out(refresh: dg.ResourceParam[Refresh]) -> dg.AssetCheckResult:
    return _is_empty(refresh.table("rejected_rows"), by=["source_table", "reason"])


@dg.asset_check(asset="unknown_ids", description="The catalog has every book and scholar in use.")
def books_and_scholars_are_known(refresh: dg.ResourceParam[Refresh]) -> dg.AssetCheckResult:
    return _is_empty(refresh.table("unknown_ids"), by=["kind"])


def _is_empty(found: pl.DataFrame, by: list[str]) -> dg.AssetCheckResult:
    details: dict[str, Any] = {"rows": found.height, "users": found["user_key"].n_unique()}
    if found.height:
        details["counts"] = metadata.table(found.group_by(by).len("rows").sort(by))
    return _warning(passed=not found.height, details=details)


def _warning(*, passed: bool, details: dict[str, Any]) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(passed=passed, severity=dg.AssetCheckSeverity.WARN, metadata=details)


ASSET_CHECKS = [
    *map(_blocking, CHECKS),
    files_are_readable,
    no_rows_are_left_out,
    books_and_scholars_are_known,
]
