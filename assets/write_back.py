"""The assets that write to people's files. They share a step, and one transaction a file."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import dagster as dg
from pydantic import Field

from amicus.assets import checks, metadata
from amicus.assets.resources import Mount
from amicus.assets.tables import Event
from amicus.fleet import tables
from amicus.fleet.opening import Fleet
from amicus.fleet.write_back import write_back
from amicus.userfile.targets import PROFILE, TARGETS, Target

# A nightly run may be two hours late. Two missed nights are a failure.
_NIGHTLY = dg.FreshnessPolicy.time_window(timedelta(hours=50), warn_window=timedelta(hours=26))


class EveryFileFailed(dg.Failure):
    """One bad file never stops a run, but a run that reached no file is no success."""


class WriteBackConfig(dg.Config):
    show_prose: bool = Field(
        default=False,
        description="Show the prose of a run's one user. The log keeps it after they delete it.",
    )


def write_back_asset(mount: Mount) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=mount.named("write_back"),
        specs=[_spec(mount, target) for target in TARGETS],
        check_specs=checks.specs(mount, (target.name for target in TARGETS)),
        can_subset=True,
        required_resource_keys={mount.resource_key},
    )
    def publish(context: dg.AssetExecutionContext, config: WriteBackConfig) -> Iterator[Event]:
        """Writes only what differs, and never over a source that changed since it was read."""
        targets = [t for t in TARGETS if mount.key(t.name) in context.selected_asset_keys]
        with mount.open(context) as fleet:
            if targets:
                write_back(fleet, targets)
            verdicts = checks.results(mount, context, fleet)
            inputs = metadata.also_built(mount, fleet, ())
            details = {t.name: details_of(fleet, t, config.show_prose) for t in targets}
        yield from inputs
        if targets and (failure := total_failure(fleet)):
            yield from verdicts
            raise failure
        for name, found in details.items():
            yield dg.MaterializeResult(asset_key=mount.key(name), metadata=found)
        yield from verdicts

    return publish


def total_failure(fleet: Fleet) -> EveryFileFailed | None:
    outcome, user = fleet.outcome(), fleet.options.user
    if user in outcome.failed:
        return EveryFileFailed(f"{user}: {outcome.failed[user]}")
    if outcome.failed and len(outcome.failed) == outcome.users:
        return EveryFileFailed("Every file failed.", metadata.failures(outcome.failed))
    return None


def details_of(fleet: Fleet, target: Target, show_prose: bool) -> dict[str, Any]:
    """The counts cover the whole fleet, even in a run for one user."""
    outcome, rows = fleet.outcome(), fleet.warehouse[target.made_from]
    written = sum(target.name in names for names in outcome.targets_written.values())
    details = {
        "written": written,
        "unchanged": outcome.unchanged(written),
        "deferred": len(outcome.deferred),
        "opted_out": len(outcome.opted_out),
        "dagster/row_count": rows.height,
        "dagster/column_schema": metadata.columns(target.columns),
        **metadata.failures(outcome.failed),
    }
    users = [key for key in fleet.manifest.users() if fleet.options.user in (None, key)]
    if show_prose and target is PROFILE and len(users) == 1:
        prose = tables.rows_of(rows.scan(), users)["profile_prose"].item()
        details["prose"] = dg.MetadataValue.text(prose)
    return details


def _spec(mount: Mount, target: Target) -> dg.AssetSpec:
    return dg.AssetSpec(
        mount.key(target.name),
        description=target.description,
        deps=[mount.key(target.made_from), mount.key("user_files")],
        group_name=mount.named("write_back"),
        kinds={"sqlite"},
        freshness_policy=_NIGHTLY,
        metadata={"dagster/column_schema": metadata.columns(target.columns)},
    )
