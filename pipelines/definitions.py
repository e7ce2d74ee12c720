"""The code location, from the project file and the variables. Without a source, it is the demo."""

import dagster as dg

from amicus.assets.launchpad import NO_SOURCE, log
from amicus.pipelines.mount import definitions_of
from amicus.settings import load_settings

_settings = load_settings()
if not _settings.source:
    log.warning(NO_SOURCE)

defs = dg.Definitions.merge(
    definitions_of(_settings),
    # The steps follow one another, so a process for each would only add its start-up.
    dg.Definitions(executor=dg.in_process_executor),
)
