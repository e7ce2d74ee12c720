"""The code location. It takes its source from AMICUS_SOURCE, and shows the demo without one."""

import dagster as dg

from amicus.pipelines.environment import Deployment, from_environment
from amicus.pipelines.mount import build_defs

defs = dg.Definitions.merge(
    build_defs(**from_environment(Deployment).model_dump()),
    # The steps follow one another, so a process for each would only add its start-up.
    dg.Definitions(executor=dg.in_process_executor),
)
