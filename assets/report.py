"""The report, which has a job of its own."""

from collections.abc import Iterator

import dagster as dg

from amicus import times
from amicus.assets.metadata import Event
from amicus.assets.resources import Mount
from amicus.engine import builtin
from amicus.report import figures, stored, totals
from amicus.warehouse.locating import folder_of
from amicus.warehouse.store import locked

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

    @dg.multi_asset(
        name=mount.named("report"), specs=[spec], required_resource_keys={mount.resource_key}
    )
    def write(context: dg.OpExecutionContext) -> Iterator[Event]:
        from amicus.report import page  # Altair is slow to import, and no other step needs it.

        pipeline = builtin.load(settings := mount.resource(context).settings())
        with locked(folder_of(settings)) as warehouse:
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
