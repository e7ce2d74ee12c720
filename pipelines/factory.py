"""One factory builds the definitions for the UI, the daemon, `amicus run` and the tests."""

import dagster as dg

from amicus.assets import tables
from amicus.assets.checks import ASSET_CHECKS
from amicus.assets.resources import SourceResource
from amicus.assets.write_back import write_back
from amicus.fleet.refresh import Refresh
from amicus.pipelines import automation, jobs
from amicus.pipelines.settings import Settings


def build_definitions(refresh: SourceResource | Refresh) -> dg.Definitions:
    """The assets, their checks and `refresh_all`: on a source, or on a run that is open."""
    return dg.Definitions(
        assets=[*tables.ASSETS, write_back],
        asset_checks=ASSET_CHECKS,
        jobs=[jobs.refresh_all],
        resources={"refresh": refresh},
        # The steps share one lock, pool and `as_of`. Files, not steps, are spread over the cores.
        executor=dg.in_process_executor,
    )


def build_deployment(settings: Settings) -> dg.Definitions:
    """Those, with the other jobs, the schedule and the sensor."""
    resource = SourceResource.with_defaults(
        source=settings.source, workers=settings.workers, scheduler=settings.scheduler
    )
    return dg.Definitions.merge(
        build_definitions(resource),
        dg.Definitions(
            jobs=[jobs.rollup_usage, jobs.regenerate_profile],
            schedules=[automation.nightly(settings)],
            sensors=[automation.on_change(resource, settings)],
        ),
    )
