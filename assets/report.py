"""The daily totals, which every whole run adds to, and the report, which has a job of its own."""

from collections.abc import Iterator

import dagster as dg

from amicus import times
from amicus.assets import metadata
from amicus.assets.resources import Mount
from amicus.assets.tables import Event
from amicus.report import figures, stored, totals
from amicus.userfile.targets import TARGETS

REPORT = "fleet_report"


def totals_asset(mount: Mount) -> dg.AssetsDefinition:
    spec = dg.AssetSpec(
        mount.key(totals.NAME),
        description="One row per day that had a run on the whole fleet: its totals, with nothing"
        " about any one person. Earlier days cannot be rebuilt.",
        # The write-back finds which files failed or were deferred.
        deps=[mount.key(name) for name in (*totals.INPUTS, *(t.name for t in TARGETS))],
        group_name=mount.named("report"),
        kinds={"duckdb", "parquet"},
        skippable=True,
    )

    @dg.multi_asset(
        name=mount.named("totals"),
        specs=[spec.with_io_manager_key(mount.io_manager_key)],
        required_resource_keys={mount.resource_key},
    )
    def record(context: dg.AssetExecutionContext) -> Iterator[Event]:
        if mount.options(context).user is not None:
            return
        with mount.open(context) as fleet:
            stored.record_totals(fleet)
            inputs = metadata.also_built(mount, fleet, ())
            details = metadata.of_table(fleet, totals.NAME)
        yield from inputs
        yield dg.MaterializeResult(asset_key=spec.key, metadata=details)

    return record


def report_asset(mount: Mount) -> dg.AssetsDefinition:
    spec = dg.AssetSpec(
        mount.key(REPORT),
        description="One HTML page, with no row about any one person: use, profiles, study, health"
        " and trend. It shows the warehouse as it is, and builds no table.",
        deps=[mount.key(name) for name in (*figures.TABLES, totals.NAME)],
        group_name=mount.named("report"),
        kinds={"duckdb", "html"},
    )

    @dg.multi_asset(
        name=mount.named("report"), specs=[spec], required_resource_keys={mount.resource_key}
    )
    def write(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        from amicus.report import page  # Altair is slow to import, and no other step needs it.

        with mount.open(context) as fleet:
            found = stored.read_figures(
                fleet.path, fleet.request.rules.monthly_quotas, context.log.info
            )
            path = stored.write_page(fleet.path, page.render(found))
        for warning in found.warnings:
            context.log.warning(warning)
        return dg.MaterializeResult(
            metadata={
                "path": dg.MetadataValue.path(path),
                "as_of": times.to_iso(found.as_of),
                "users": found.totals["users"],
            }
        )

    return write
