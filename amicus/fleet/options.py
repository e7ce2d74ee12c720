"""Every option of a run, declared once: the resource, the environment and `mount` inherit them."""

import os
from datetime import datetime

from pydantic import BaseModel, Field, field_validator

from amicus import catalog, times
from amicus.profile import rules_file
from amicus.profile.request import Request
from amicus.userfile.consent import opt_in_is_required


class SourceOptions(BaseModel):
    """What holds for every run on a source."""

    source: str | None = Field(
        default=None, description="A user.db, or a folder. Default: the demo."
    )
    scripture_db: str | None = Field(default=None, description="The app's content database.")
    rules: str | None = Field(default=None, description="A TOML file of thresholds.")
    require_opt_in: bool = Field(
        default=False, description="Treat those who never consented as opted out."
    )
    workers: int | None = Field(
        default=None, ge=1, le=256, description="Processes. Default: by size and cores."
    )
    scheduler: str | None = Field(
        default=None, description="A Dask scheduler, in place of processes."
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        """As Dagster's config holds paths and times."""
        return str(value) if isinstance(value, os.PathLike | datetime) else value


class RunOptions(SourceOptions):
    """Those, and what one run may ask for."""

    user: str | None = Field(
        default=None, description="Only this file: its path within the source."
    )
    as_of: str | None = Field(
        default=None, description="ISO 8601, for the whole run. Default: now."
    )
    force: bool = Field(default=False, description="Write each profile even if it is up to date.")
    app_compat: bool | None = Field(default=None, description="Default: what each file has stored.")

    def request(self) -> Request:
        return Request(
            times.resolve(self.as_of or None),
            catalog.load(self.scripture_db),
            rules_file.load(self.rules),
            opt_in_is_required(self.require_opt_in),
            self.force,
            self.app_compat,
        )
