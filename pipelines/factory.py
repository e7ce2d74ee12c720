"""One factory builds the definitions for the UI, the daemon, a host, `amicus run` and the tests."""

import dagster as dg

from amicus.assets.io_manager import io_manager
from amicus.assets.report import report_asset, totals_asset
from amicus.assets.resources import Mount, SourceResource
from amicus.assets.tables import table_assets
from amicus.assets.write_back import write_back_asset
from amicus.fleet.options import RunOptions
from amicus.pipelines import jobs


def build_definitions(mount: Mount, options: RunOptions) -> dg.Definitions:
    """The assets, their checks and jobs. The executor is left to the code location."""
    assets = [*table_assets(mount), write_back_asset(mount), totals_asset(mount)]
    return dg.Definitions(
        assets=[*assets, report_asset(mount)],
        jobs=[
            jobs.refresh_all(mount, assets),
            jobs.rollup_usage(mount),
            jobs.regenerate_profile(mount),
            jobs.write_report(mount),
        ],
        resources={
            mount.resource_key: SourceResource.with_defaults(options),
            mount.io_manager_key: io_manager(mount),
        },
    )
