"""Extraction, and one asset for each step of the engine."""

from collections.abc import Iterator

import dagster as dg

from amicus import times
from amicus.assets import metadata
from amicus.assets.resources import progress_in_log
from amicus.engine.steps import STEPS, Step
from amicus.fleet import warehouse
from amicus.fleet.refresh import Refresh
from amicus.userfile.sources import SOURCES

_EXTRACTED = [
    dg.AssetSpec(
        "user_files",
        description="One row per user.db that this run read: its digests, settings and cached"
        " rows. A file in which nothing can have changed is left unopened.",
        kinds={"sqlite", "parquet"},
    ),
    *(
        dg.AssetSpec(
            source.name,
            description=f"{source.description} From `{source.table}`.",
            deps=["user_files"],
            kinds={"sqlite", "parquet"},
        )
        for source in SOURCES
    ),
]


# Ahead of the catalog's assets: whichever step is first waits for all the reading.
@dg.multi_asset(
    specs=_EXTRACTED, group_name="extract", can_subset=True, op_tags={"dagster/priority": 1}
)
def extract(
    context: dg.AssetExecutionContext, refresh: dg.ResourceParam[Refresh]
) -> Iterator[dg.MaterializeResult[None]]:
    """Reads all of a file's tables in one transaction, so that they agree with each other."""
    with progress_in_log(context, refresh):
        refresh.build("user_files")
    for key in (spec.key for spec in _EXTRACTED if spec.key in context.selected_asset_keys):
        described = metadata.of_table(refresh, key.to_user_string())
        if key == dg.AssetKey("user_files"):
            described |= {
                "source": dg.MetadataValue.path(refresh.source.resolve()),
                "as_of": times.to_iso(refresh.request.as_of),
                "left_unopened": refresh.report.found - refresh.report.opened,
            }
        yield dg.MaterializeResult(asset_key=key, metadata=described)


def _asset(step: Step) -> dg.AssetsDefinition:
    kept = " Kept for the whole fleet." if step.name in warehouse.TABLES else ""

    @dg.asset(
        name=step.name,
        description=step.description + kept,
        group_name=step.group,
        kinds={step.engine, "parquet"},
        deps=[table.partition(".")[0] for table in step.inputs],
    )
    def table(
        context: dg.AssetExecutionContext, refresh: dg.ResourceParam[Refresh]
    ) -> dg.MaterializeResult[None]:
        with progress_in_log(context, refresh):  # Materialized alone, it does the reading.
            return dg.MaterializeResult(metadata=metadata.of_table(refresh, step.name))

    return table


ASSETS = [extract, *map(_asset, STEPS.values())]
