"""The stored tables, in three steps: those extracted, those built from them, and the totals."""

from collections.abc import Iterator

import dagster as dg

from amicus.assets import checks, metadata
from amicus.assets.metadata import Event
from amicus.assets.resources import Mount
from amicus.assets.running import refreshed
from amicus.engine.runner import Table
from amicus.engine.tables import tables_of
from amicus.report import totals


def table_assets(mount: Mount) -> list[dg.AssetsDefinition]:
    tables = tables_of(mount.pipeline).values()
    return [
        _step(mount, "extract", [_spec(mount, table) for table in tables if not table.build]),
        _step(mount, "build", [_spec(mount, table) for table in tables if table.build]),
        _step(mount, "totals", [_totals(mount)]),
    ]


def _step(mount: Mount, name: str, specs: list[dg.AssetSpec]) -> dg.AssetsDefinition:
    @checks.step(mount, name, [spec.with_io_manager_key(mount.resource_key) for spec in specs])
    def store(context: dg.OpExecutionContext) -> Iterator[Event]:
        names = [spec.key.path[-1] for spec in specs if spec.key in context.selected_asset_keys]
        wanted = [*names, *checks.inputs_of(context, mount.pipeline)]
        with refreshed(context, mount, wanted) as (warehouse, pipeline, done):
            verdicts = list(checks.results(context, warehouse, pipeline, done.gone))
            events = list(metadata.materializations(mount, warehouse, names, done.tables, verdicts))
        yield from (*events, *verdicts)

    return store


def _spec(mount: Mount, table: Table) -> dg.AssetSpec:
    is_raw = not table.build and table.name != "user_files"
    return dg.AssetSpec(
        mount.key(table.name),
        description=table.description,
        deps=list(map(mount.key, ["user_files"] if is_raw else table.inputs)),
        group_name=mount.named(table.group),
        kinds={table.engine, "parquet"},
        code_version=mount.pipeline.version if table.build else mount.pipeline.code_version,
    )


def _totals(mount: Mount) -> dg.AssetSpec:
    targets = (target.name for target in mount.pipeline.targets)  # They tell which files failed.
    return dg.AssetSpec(
        mount.key(totals.NAME),
        description="One row per day that had a run on the whole fleet: its totals, with nothing"
        " about any one person. Earlier days cannot be rebuilt.",
        deps=[mount.key(name) for name in (*totals.INPUTS, *targets)],
        group_name=mount.named("report"),
        kinds={"duckdb", "parquet"},
    )
