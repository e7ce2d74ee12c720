"""The report, which has a job of its own."""

from collections.abc import Iterator

import dagster as dg

from amicus import times
from amicus.assets.metadata import Event
from amicus.assets.resources import Mount, Refresh
from amicus.report import figures, stored, totals

REPORT = "fleet_report"


def report_asset(mount: Mount) -> dg.AssetsDefinition:
    spec = dg.AssetSpec(
        mount.key(REPORT),
        description="One HTML page, with no row about any one person: use, profiles, study, health"
        " and trend. It shows the warehouse as it is, and builds no table.",
        deps=[mount.key(name) for name in (*figures.TABLES, totals.NAME)],
        group_name=mount.named("report"),
        kinds={"duckdb", "html"},
    )

    @dg.multi_asset(name=mount.named("report"), specs=[spec])
    @mount.bound
    def write(context: dg.OpExecutionContext, refresh: Refresh) -> Iterator[Event]:
        from amicus.report import page  # Altair is slow to import, and no other step needs it.

        with refresh.opened(context) as (warehouse, pipeline, settings):
            found = stored.read_figures(warehouse, pipeline, settings)
            path = stored.write_page(warehouse, page.render(found))
        for warning in found.warnings:
            context.log.warning(warning)
        yield dg.MaterializeResult(
            metadata={
                "path": dg.MetadataValue.path(path),
                "as_of": times.to_iso(found.as_of),
                "users": found.totals["users"],
            }
        )

    return write
