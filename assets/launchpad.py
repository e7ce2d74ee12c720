"""A run's settings as Dagster's config, which is what the launchpad shows."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field

from amicus import demo, home
from amicus.settings import RECORDED, SHARED_VARIABLES, Settings, load_settings
from amicus.settings.model import FIELDS, names_in

log = logging.getLogger(__name__)

KEYS = names_in("run", "one run")
NO_SOURCE = "AMICUS_SOURCE is not set, nor source in amicus.toml, so this runs on sample users"


def declared(mounted: Settings) -> dict[str, Any]:
    """Declare each key as a pydantic field, whose default is what the mount was given, or null.

    The launchpad submits the defaults that it shows. If it showed ours, every setting would count
    as given, and a warehouse could not tell that one is lost.
    """
    keys = {}
    for name in KEYS:
        kind: Any = FIELDS[name].type
        value = getattr(mounted, name) if mounted.is_given(name) else None
        if kind == Sequence[str]:  # Dagster's config has lists, and no other sequence.
            kind, value = list[str], None if value is None else list(value)
        keys[name] = kind | None, Field(value, description=FIELDS[name].metadata["about"])
    return keys


def settings_of(config: Mapping[str, Any]) -> Settings:
    """Load a run's settings. What the project file says is among the config's defaults already."""
    settings = load_settings(variables=SHARED_VARIABLES, find_file=False, **config)
    if settings.source:
        return settings
    log.warning(NO_SOURCE)
    samples = demo.ensure(home.private_folder(home.demo()))
    # A named warehouse holds real people, and the samples' own has nothing to lose.
    return replace(settings, source=str(samples), warehouse=None, reset=RECORDED)
