"""A source's definitions: for our code location, `amicus run`, a host's code or its `defs.yaml`."""

import os
import re
from dataclasses import asdict
from typing import Any

import dagster as dg
from pydantic.dataclasses import dataclass

from amicus.assets.report import report_asset
from amicus.assets.resources import Mount, SourceResource
from amicus.assets.tables import table_assets
from amicus.assets.write_back import write_back_asset
from amicus.engine import builtin
from amicus.errors import InvalidInputError
from amicus.pipelines.automation import nightly, on_change
from amicus.pipelines.environment import Deployment
from amicus.pipelines.jobs import jobs
from amicus.profile import rules_file

__all__ = ["AmicusComponent", "build_defs"]


def build_defs(
    source: str | os.PathLike[str] | None,
    name: str | None = None,
    automation: bool = True,
    **settings: Any,
) -> dg.Definitions:
    """Make definitions to merge with a host's. `settings` are a run's, and the schedule's."""
    deployment = Deployment.of({"source": source, **settings})
    if name is not None and not re.fullmatch(r"\w+", name, re.ASCII):
        raise InvalidInputError(f"name must be letters, digits and underscores, not {name!r}")
    # The catalog decides no asset, and its file need not exist until a run.
    pipeline = builtin.assemble(rules_file.load(deployment.rules))
    mount = Mount(name, pipeline, SourceResource.with_defaults(deployment))
    refreshed = [*table_assets(mount), write_back_asset(mount)]
    return dg.Definitions(
        assets=[*refreshed, report_asset(mount)],
        jobs=jobs(mount, refreshed),
        schedules=[nightly(mount, deployment)] if automation else [],
        sensors=[on_change(mount, deployment)] if automation else [],
        resources={mount.named("refresh"): mount.refresh},
    )


@dataclass(frozen=True)
class AmicusComponent(dg.Component, dg.Resolvable, Deployment):
    """Study profiles and monthly usage for a user.db, or a folder of them."""

    name: str | None = None
    automation: bool = True

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return build_defs(**asdict(self))
