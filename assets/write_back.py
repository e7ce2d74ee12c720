"""The two assets that write to people's files. They share a step, and one transaction a file."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import dagster as dg
from pydantic import Field

from amicus.assets import metadata
from amicus.assets.resources import progress_in_log
from amicus.fleet.refresh import Refresh
from amicus.userfile.stored import MONTH_COLUMNS, CacheRow

PROFILE = dg.AssetKey("partner_profile_cache")
MONTHS = dg.AssetKey("amicus_usage_monthly")

# A nightly run may be two hours late. Two missed nights are a failure.
_NIGHTLY = dg.FreshnessPolicy.time_window(timedelta(hours=50), warn_window=timedelta(hours=26))
_COLUMNS = {
    PROFILE: metadata.columns({"id": "INTEGER"} | dict.fromkeys(CacheRow._fields, "TEXT")),
    MONTHS: metadata.columns(dict.fromkeys(MONTH_COLUMNS, "INTEGER") | {"month": "TEXT"}),
}


class EveryFileFailed(dg.Failure):
    """One bad file never stops a run, but a run that reached no file is no success."""


class WriteBackConfig(dg.Config):
    show_prose: bool = Field(
        default=False, description="Put the prose of a run's one user in the log."
    )


def _spec(key: dg.AssetKey, source: str, description: str) -> dg.AssetSpec:
    return dg.AssetSpec(
        key,
        description=description,
        deps=[source, "user_files"],
        kinds={"sqlite"},
        freshness_policy=_NIGHTLY,
        metadata={"dagster/column_schema": _COLUMNS[key]},
    )


@dg.multi_asset(
    specs=[
        _spec(PROFILE, "profiles", "One row in each user.db: the profile sent with AI queries."),
        _spec(MONTHS, "monthly_usage", "One row per UTC month of usage, in each user.db."),
    ],
    group_name="write_back",
    can_subset=True,
)
def write_back(
    context: dg.AssetExecutionContext, config: WriteBackConfig, refresh: dg.ResourceParam[Refresh]
) -> Iterator[dg.MaterializeResult[None]]:
    """Writes only what differs, and never over a source that changed since it was read."""
    selected, report = context.selected_asset_keys, refresh.report
    with progress_in_log(context, refresh):
        refresh.write_back(profile=PROFILE in selected, months=MONTHS in selected)
    if report.failed:
        context.log.warning(f"{len(report.failed)} of {report.users} files failed")
        if len(report.failed) == report.users:
            raise EveryFileFailed("Every file failed.", metadata.failures(report.failed))
    if PROFILE in selected:
        rows = report.users - len(report.failed)
        shown = _prose(refresh) if config.show_prose else {}
        yield _result(PROFILE, refresh, report.profiles_written, rows, shown)
    if MONTHS in selected:
        rows, _ = refresh.build("monthly_usage")
        yield _result(MONTHS, refresh, report.months_written, rows, {})


def _result(
    key: dg.AssetKey, refresh: Refresh, written: set[str], rows: int, more: dict[str, Any]
) -> dg.MaterializeResult[None]:
    counts = {"written": len(written), "unchanged": refresh.report.unchanged(written)}
    shape: dict[str, Any] = {"dagster/row_count": rows, "dagster/column_schema": _COLUMNS[key]}
    failed = metadata.failures(refresh.report.failed)
    return dg.MaterializeResult(asset_key=key, metadata=counts | failed | shape | more)


def _prose(refresh: Refresh) -> dict[str, Any]:
    if refresh.report.users != 1 or not refresh.report.opened:
        return {}
    return {"prose": dg.MetadataValue.text(refresh.table("profiles")["profile_prose"].item())}
