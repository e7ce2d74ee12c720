"""Putting a source in someone else's code location, from Python or from `defs.yaml`."""

import os
import re
from typing import Any

import dagster as dg
from pydantic import Field, ValidationError

from amicus.assets.resources import Mount
from amicus.errors import InvalidInputError
from amicus.fleet.options import RunOptions
from amicus.pipelines.automation import nightly, on_change
from amicus.pipelines.environment import Deployment
from amicus.pipelines.factory import build_definitions
from amicus.profile import rules_file

__all__ = ["AmicusComponent", "build_defs"]


class _Mounted(Deployment, RunOptions, extra="forbid"):
    name: str | None = Field(default=None, description="Prefixes asset keys, jobs and resources.")
    automation: bool = Field(default=True, description="Include the schedule and the sensor.")


def build_defs(
    source: str | os.PathLike[str] | None,
    name: str | None = None,
    automation: bool = True,
    **settings: Any,
) -> dg.Definitions:
    """Definitions to merge with a host's. `settings` are the resource's, and the schedule's."""
    given = {"source": source, "name": name, "automation": automation, **settings}
    try:
        mounted = _Mounted.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidInputError(f"{fault['loc'][0]}: {fault['msg'].lower()}") from None
    if name is not None and not re.fullmatch(r"\w+", name, re.ASCII):
        raise InvalidInputError(f"name must be letters, digits and underscores, not {name!r}")
    mount = Mount(name, rules_file.load(mounted.rules))
    definitions = build_definitions(mount, mounted)
    if not automation:
        return definitions
    started_by = dg.Definitions(
        schedules=[nightly(mount, mounted)], sensors=[on_change(mount, mounted)]
    )
    return dg.Definitions.merge(definitions, started_by)


class AmicusComponent(dg.Component, dg.Resolvable, dg.Model, _Mounted):
    """Study profiles and monthly usage for a user.db, or a folder of them."""

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return build_defs(**self.model_dump())
