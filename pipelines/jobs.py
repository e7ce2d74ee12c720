"""The jobs: three that select assets, and one for a single profile."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from pydantic import Field

from amicus.assets.report import REPORT
from amicus.assets.resources import Mount
from amicus.assets.write_back import WriteBackConfig
from amicus.fleet.scan import find_user, scan
from amicus.store import bad_rows
from amicus.store.database import opened
from amicus.userfile.targets import MONTHS, PROFILE
from amicus.warehouse import recorded
from amicus.warehouse.locating import folder_of


class RegenerateConfig(WriteBackConfig):
    user: str = Field(description="The file's path within the source, such as user-00001.db.")
    force: bool | None = Field(default=None, description="Write it even if it is up to date.")
    as_of: str | None = Field(default=None, description="ISO 8601. Default: now.")


def jobs(mount: Mount, refreshed: list[dg.AssetsDefinition]) -> list[Any]:
    usage, report = (dg.AssetSelection.assets(mount.key(name)) for name in (MONTHS.name, REPORT))

    def job(name: str, selection: Any, description: str) -> Any:
        return dg.define_asset_job(mount.named(name), selection, description=description)

    return [
        job("refresh_all", refreshed, "Refresh profiles, monthly usage and the warehouse."),
        job("rollup_usage", usage.upstream(), "Refresh monthly usage, and no profile."),
        job("write_report", report, "Write the fleet report, from the warehouse as it is."),
        _regenerate_profile(mount),
    ]


def _regenerate_profile(mount: Mount) -> dg.JobDefinition:
    """This is an op, since one person's profile says nothing about the state of an asset."""
    name = mount.named("regenerate")

    @dg.op(name=name, out={}, required_resource_keys={mount.resource_key})
    def regenerate(
        context: dg.OpExecutionContext, config: RegenerateConfig
    ) -> Iterator[dg.AssetObservation]:
        asked = config.model_dump(exclude={"show_prose"}, exclude_none=True)
        settings = mount.resource(context).settings(**asked)
        recorded.require_kept(folder_of(settings), settings)
        if not settings.write_back:
            raise dg.Failure("This source is read without write-back, so no profile is stored.")
        with (
            opened(find_user(settings, scan(settings)).path, settings) as db,
            bad_rows.only_counted(),
        ):
            profile = db.profile.generate(settings.force, settings.as_of or None)
        if profile.opted_out:
            outcome = "has opted out, and has no profile"
        elif profile.why_not_stored:
            outcome = f"is left as it is: {profile.why_not_stored}"
        else:
            outcome = "is up to date" if profile.cache_hit else "is written"
        context.log.info(f"{config.user} {outcome}.")
        details = {"user": config.user, "outcome": outcome}
        details |= {"prose": profile.prose} if config.show_prose else {}
        yield dg.AssetObservation(mount.key(PROFILE.name), metadata=details)

    @dg.config_mapping
    def at_the_top(config: RegenerateConfig) -> dict[str, object]:
        return {"ops": {name: {"config": config.model_dump()}}}

    description = "Regenerate the profile in one file. The warehouse follows at the next run."
    graph = dg.GraphDefinition(mount.named("regenerate_profile"), node_defs=[regenerate])
    return graph.to_job(description=description, config=at_the_top)
