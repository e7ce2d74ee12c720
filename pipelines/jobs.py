"""The ways to run the assets."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from pydantic import Field

from amicus.assets import metadata
from amicus.assets.report import REPORT
from amicus.assets.resources import Mount
from amicus.assets.write_back import WriteBackConfig, details_of, total_failure
from amicus.fleet.write_back import write_back
from amicus.userfile.targets import MONTHS, PROFILE


class RegenerateConfig(WriteBackConfig):
    user: str = Field(description="The file's path within the source, such as user-00001.db.")
    force: bool = Field(default=False, description="Write the profile even if it is up to date.")
    as_of: str | None = Field(default=None, description="ISO 8601. Default: now.")


def refresh_all(mount: Mount, assets: list[dg.AssetsDefinition]) -> Any:
    return dg.define_asset_job(
        mount.named("refresh_all"),
        dg.AssetSelection.assets(*assets),
        description="Bring profiles, monthly usage and the warehouse up to date.",
    )


def rollup_usage(mount: Mount) -> Any:
    return dg.define_asset_job(
        mount.named("rollup_usage"),
        dg.AssetSelection.assets(mount.key(MONTHS.name)).upstream(),
        description="Bring monthly usage up to date, and leave profiles alone.",
    )


def write_report(mount: Mount) -> Any:
    return dg.define_asset_job(
        mount.named("write_report"),
        dg.AssetSelection.assets(mount.key(REPORT)),
        description="Write the fleet report, from the warehouse as the last run left it.",
    )


def regenerate_profile(mount: Mount) -> dg.JobDefinition:
    """An op, since an asset job would turn the fleet's assets red when one user's run fails."""
    name = mount.named("regenerate")

    @dg.op(name=name, required_resource_keys={mount.resource_key}, out={})
    def regenerate(
        context: dg.OpExecutionContext, config: RegenerateConfig
    ) -> Iterator[dg.AssetMaterialization]:
        with mount.open(context, **config.model_dump(exclude={"show_prose"})) as fleet:
            write_back(fleet, [PROFILE])
            inputs = metadata.also_built(mount, fleet, ())
            details = details_of(fleet, PROFILE, config.show_prose)
        yield from inputs
        if failure := total_failure(fleet):
            raise failure
        yield dg.AssetMaterialization(mount.key(PROFILE.name), metadata=details)

    @dg.config_mapping
    def at_the_top(config: RegenerateConfig) -> dict[str, object]:
        return {"ops": {name: {"config": config.model_dump()}}}

    @dg.job(
        name=mount.named("regenerate_profile"),
        description="Regenerate one user's profile, and their rows in the tables behind it.",
        config=at_the_top,
    )
    def job() -> None:
        regenerate()

    return job
