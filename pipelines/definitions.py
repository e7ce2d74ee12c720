"""The code location. It takes its source from AMICUS_SOURCE, and shows the demo without one."""

from amicus.pipelines.factory import build_deployment
from amicus.pipelines.settings import Settings

defs = build_deployment(Settings.from_environment())
