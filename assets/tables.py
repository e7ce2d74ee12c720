"""The stored tables, as two multi-assets: those extracted, and those built from them."""

from collections.abc import Iterator, Sequence

import dagster as dg

from amicus.assets import checks, metadata
from amicus.assets.metadata import Event
from amicus.assets.resources import Mount, SourceResource, run_id
from amicus.engine.runner import Table
from amicus.engine.tables import tables_of
from amicus.fleet import run
from amicus.fleet.extract import extract


def table_assets(mount: Mount) -> list[dg.AssetsDefinition]:
    tables = tables_of(mount.pipeline).values()
    return [
        _step(mount, "extract", [table for table in tables if not table.build]),
        _step(mount, "build", [table for table in tables if table.build]),
    ]


def _step(mount: Mount, step: str, tables: Sequence[Table]) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=mount.named(step),
        specs=[_spec(mount, table) for table in tables],
        check_specs=checks.specs(mount, [table.name for table in tables]),
        can_subset=True,
    )
    @mount.bound
    def store(context: dg.AssetExecutionContext, refresh: SourceResource) -> Iterator[Event]:
        names = [t.name for t in tables if mount.key(t.name) in context.selected_asset_keys]
        with refresh.opened(context.log) as (warehouse, pipeline, settings):
            if lost := set(names) - tables_of(pipeline).keys():
                raise dg.Failure(f"This run's rules have no {min(lost)}: reload the code location.")
            if built := tables_of(pipeline).extracted if step == "extract" and names else []:
                extract(warehouse, pipeline, settings, run_id(context))
            built += run.build(warehouse, pipeline, settings, names)
            verdicts = list(checks.results(context, warehouse, pipeline, settings))
            events = metadata.materializations(mount, warehouse, built, names, verdicts)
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
    ).with_io_manager_key(mount.io_manager_key)
