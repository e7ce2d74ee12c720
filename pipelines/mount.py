"""A source's definitions: for our code location, `amicus run`, a host's code or its `defs.yaml`."""

import os
import re
from dataclasses import asdict, dataclass, make_dataclass, replace
from typing import Annotated, Any

import dagster as dg

from amicus.assets.report import report_asset
from amicus.assets.resources import Mount, SourceResource
from amicus.assets.tables import table_assets
from amicus.assets.write_back import write_back_asset
from amicus.engine import builtin
from amicus.pipelines.automation import nightly, on_change
from amicus.pipelines.jobs import jobs
from amicus.profile import rules_file
from amicus.settings import SHARED_VARIABLES, Settings, SettingsError, load_settings
from amicus.settings.model import FIELDS, KINDS, names_in

__all__ = ["AmicusComponent", "build_defs"]


def build_defs(
    source: str | os.PathLike[str] | None = None,
    name: str | None = None,
    automation: bool = True,
    config: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> dg.Definitions:
    """Make definitions to merge with a host's. `settings` are a run's, and the schedule's."""
    if name is not None and not (isinstance(name, str) and re.fullmatch(r"\w+", name, re.ASCII)):
        raise SettingsError(f"name must be letters, digits and underscores, not {name!r}")
    variables = (*SHARED_VARIABLES, "config")
    loaded = load_settings(source=source, config=config, variables=variables, **settings)
    if source and not config and loaded.origin("warehouse") == loaded.config:
        # Every mount in this process finds that file, and each source needs its own warehouse.
        loaded = replace(loaded, warehouse=None)
    return definitions_of(loaded, name, automation)


def definitions_of(
    settings: Settings, name: str | None = None, automation: bool = True
) -> dg.Definitions:
    """Make the definitions of settings that are loaded already."""
    if automation:
        require_cron(settings)
    # The catalog decides no asset, and its file need not exist until a run.
    pipeline = builtin.assemble(rules_file.load(settings.rules))
    mount = Mount(name, pipeline, SourceResource.with_defaults(settings))
    refreshed = [*table_assets(mount), write_back_asset(mount)]
    return dg.Definitions(
        assets=[*refreshed, report_asset(mount)],
        jobs=jobs(mount, refreshed),
        schedules=[nightly(mount, settings)] if automation else [],
        sensors=[on_change(mount, settings)] if automation else [],
        resources={mount.named("refresh"): mount.refresh},
    )


def require_cron(settings: Settings) -> None:
    """Check the one setting that the loader cannot, since only Dagster knows what it accepts."""
    try:
        dg.ScheduleDefinition(job_name="any_job", cron_schedule=settings.cron)
    except dg.DagsterInvalidDefinitionError:
        wanted = f"must be like '0 3 * * *', not {settings.cron!r}"
        raise SettingsError(f"{settings.label('cron')} {wanted}") from None


def _attribute(name: str) -> tuple[str, Any, None]:
    """Declare a setting for `defs.yaml`. It may hold anything, so that the loader judges it."""
    about = f"{FIELDS[name].metadata['about']} It must be {KINDS[name].wanted}."
    return name, Annotated[Any, dg.Resolver.default(description=about)], None


_Attributes: Any = make_dataclass(
    "_Attributes", map(_attribute, names_in("run", "one run", "automation")), frozen=True
)


@dataclass(frozen=True)
class AmicusComponent(dg.Component, dg.Resolvable, _Attributes):  # type: ignore[misc]
    """Study profiles and monthly usage for a user.db, or a folder of them."""

    name: str | None = None
    automation: bool = True
    config: str | None = None

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return build_defs(**asdict(self))
