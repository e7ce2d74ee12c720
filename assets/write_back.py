"""The assets that write to people's files. They share a step, and one transaction a file."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import dagster as dg
from pydantic import Field

from amicus.assets import checks, metadata
from amicus.assets.metadata import Event
from amicus.assets.resources import Mount
from amicus.assets.running import refreshed
from amicus.userfile.targets import PROFILE, Target
from amicus.warehouse.store import Warehouse
from amicus.warehouse.summary import Summary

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
    every = mount.pipeline.targets

    @checks.step(mount, "write_back", [_spec(mount, target) for target in every])
    def publish(context: dg.OpExecutionContext, config: WriteBackConfig) -> Iterator[Event]:
        """Writes only what differs, and never over a source that changed since it was read."""
        # There are none when only a check is selected.
        targets = [t for t in every if mount.key(t.name) in context.selected_asset_keys]
        with refreshed(context, mount, [t.name for t in targets]) as (warehouse, pipeline, done):
            verdicts = list(checks.results(context, warehouse, pipeline, done.gone))
            events = list(metadata.materializations(mount, warehouse, [], done.tables, []))
            user, summary = mount.resource(context).settings().user, warehouse.summary()
            has_failed = bool(targets) and (user in summary.failed or summary.has_only_failures)
            # Only a run that could write to everyone counts towards freshness.
            is_whole = user is None and not summary.for_another_time
            for target in () if has_failed else targets:
                kind = dg.MaterializeResult if is_whole else dg.AssetObservation
                details = _details(warehouse, summary, target, user, config.show_prose)
                details |= metadata.failed_checks(mount.key(target.name), verdicts)
                events.append(kind(asset_key=mount.key(target.name), metadata=details))
        yield from (*events, *verdicts)
        if has_failed:
            cause = f"{user}: {summary.failed[user]}" if user else "Every file failed."
            raise EveryFileFailed(cause, metadata.failures(summary.failed))

    return publish


def _details(
    warehouse: Warehouse, summary: Summary, target: Target, user: str | None, show_prose: bool
) -> dict[str, Any]:
    """The counts cover the whole fleet, even in a run for one user."""
    written = sum(target.name in names for names in summary.written.values())
    users = warehouse.users()
    details = {
        "written": written,
        "unchanged": summary.unchanged(written),
        "deferred": len(summary.deferred),
        "opted_out": len(summary.opted_out),
        "left_for_another_time": len(summary.for_another_time),
        **metadata.row_count(warehouse.scan(target.made_from), len(users)),
        **metadata.files("deferred_files", summary.deferred),
        **metadata.failures(summary.failed),
    }
    asked = [key for key in users if user in (None, key)]
    if show_prose and target == PROFILE and len(asked) == 1:
        prose = warehouse.rows_of(["profiles"], asked)["profiles"]["profile_prose"].item()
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
        metadata={"dagster/column_schema": dg.TableSchema.from_name_type_dict(target.columns)},
    )
