"""A deployment's settings, from arguments or variables. A wrong one is named at once."""

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Self

import dagster as dg
import pydantic
from pydantic import Field, ValidationInfo, field_validator

from amicus.assets.resources import model_fields
from amicus.errors import InvalidInputError
from amicus.settings import FOR_ONE_RUN, Settings, as_text

if TYPE_CHECKING:
    _EachSetting = pydantic.BaseModel
else:
    _EachSetting = pydantic.create_model("Settings", **model_fields(Settings()))


class Deployment(_EachSetting, extra="forbid"):
    """The settings of a source's runs, and when those start."""

    cron: str = Field(default="0 3 * * *", description="The schedule.")
    timezone: str = Field(default="UTC", description="The schedule's time zone.")
    sensor_seconds: int = Field(default=60, ge=1, description="Between the sensor's looks.")
    keep_runs: int = Field(
        default=100, ge=1, description="Successful runs kept, by what started them."
    )

    @classmethod
    def of(cls, given: Mapping[str, object], label: Callable[[str], str] = str) -> Self:
        try:
            return cls.model_validate(given)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            name, wanted = label(str(fault["loc"][0])), fault["msg"].partition("should be ")[2]
            cause = f"must be {wanted}, not {fault['input']!r}" if wanted else "is not a setting"
            raise InvalidInputError(f"{name} {cause}") from None

    @classmethod
    def from_environment(cls, *only: str) -> Self:
        """Take each field from the variable `AMICUS_FIELD`."""
        variable = "AMICUS_{}".format
        names = only or (name for name in cls.model_fields if name not in FOR_ONE_RUN)
        given = {name: value for name in names if (value := os.getenv(variable(name.upper())))}
        return cls.of(given, lambda name: variable(name.upper()))

    def settings(self) -> Settings:
        given = self.model_dump(include=set(model_fields(Settings())))
        return Settings(exclude=tuple(given.pop("exclude")), **given)

    @field_validator("*", mode="before")
    @classmethod
    def _as_config(cls, value: object, info: ValidationInfo) -> object:
        is_joined = info.field_name == "exclude" and isinstance(value, str)
        return str(value).split(os.pathsep) if is_joined else as_text(value)

    @field_validator("cron", "timezone")
    @classmethod
    def _suits_a_schedule(cls, text: str, info: ValidationInfo) -> str:
        name, examples = str(info.field_name), {"cron": "0 3 * * *", "timezone": "Europe/Paris"}
        cron, zone = (examples | {name: text}).values()
        try:
            dg.ScheduleDefinition(job_name="any_job", cron_schedule=cron, execution_timezone=zone)
        except dg.DagsterInvalidDefinitionError:
            raise ValueError(f"should be like {examples[name]!r}") from None
        return text
