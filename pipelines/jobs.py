"""The three ways to run the assets."""

from typing import Any

import dagster as dg
from pydantic import Field

from amicus.assets.write_back import MONTHS, PROFILE


class RegenerateConfig(dg.Config):
    user: str = Field(description="The file's path within the source, such as user-00001.db.")
    force: bool = Field(default=False, description="Write the profile even if it is up to date.")
    as_of: str | None = Field(default=None, description="ISO 8601. Default: now.")
    show_prose: bool = Field(
        False, description="Show the prose. Dagster's log keeps it after the person deletes it."
    )


@dg.config_mapping
def _one_user(config: RegenerateConfig) -> dict[str, Any]:
    return {
        "resources": {"refresh": {"config": config.model_dump(exclude={"show_prose"})}},
        "ops": {"write_back": {"config": {"show_prose": config.show_prose}}},
    }


refresh_all = dg.define_asset_job(
    "refresh_all", description="Bring profiles, monthly usage and the warehouse up to date."
)

rollup_usage = dg.define_asset_job(
    "rollup_usage",
    dg.AssetSelection.assets(MONTHS).upstream(),
    description="Bring monthly usage up to date, and leave profiles alone.",
)

regenerate_profile = dg.define_asset_job(
    "regenerate_profile",
    dg.AssetSelection.assets(PROFILE).upstream(),
    description="Regenerate one user's profile. Open the launchpad to name the user.",
    config=_one_user,
)
