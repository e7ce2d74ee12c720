"""The code location. It takes its source from AMICUS_SOURCE, and shows the demo without one."""

import dagster as dg

from amicus.assets.resources import NO_SOURCE
from amicus.fleet.logs import log
from amicus.pipelines.environment import Deployment
from amicus.pipelines.mount import build_defs

_deployment = Deployment.from_environment()
if not _deployment.source:
    log.warning(NO_SOURCE)

defs = dg.Definitions.merge(
    build_defs(**vars(_deployment)),
    # The steps follow one another, so a process for each would only add its start-up.
    dg.Definitions(executor=dg.in_process_executor),
)
