"""A deployment's settings, from arguments or variables. A wrong one is named at once."""

import os
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import dagster as dg
from pydantic import ConfigDict, PositiveInt, ValidationError, ValidationInfo, field_validator
from pydantic.dataclasses import dataclass

from amicus.errors import InvalidInputError
from amicus.settings import FOR_ONE_RUN, Settings, as_text, option


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Deployment(Settings):
    """The settings of a source's runs, and when those start."""

    cron: str = option("0 3 * * *", "The schedule.")
    timezone: str = option("UTC", "The schedule's time zone.")
    sensor_seconds: PositiveInt = option(60, "Between the sensor's looks.")
    keep_runs: PositiveInt = option(100, "Successful runs kept, by what started them.")

    @classmethod
    def of(cls, given: Mapping[str, Any], label: Callable[[str], str] = str) -> Self:
        try:
            return cls(**given)
        except ValidationError as error:
            if not (fault := error.errors()[0])["loc"]:  # `Settings` has refused it, by name.
                raise fault["ctx"]["error"] from None
            wanted = fault["msg"].partition("should be ")[2].partition(", unable to")[0]
            cause = f"must be {wanted}, not {fault['input']!r}" if wanted else "is not a setting"
            raise InvalidInputError(f"{label(str(fault['loc'][0]))} {cause}") from None

    @classmethod
    def from_environment(cls, *only: str) -> Self:
        """Take each field from the variable `AMICUS_FIELD`."""
        variable = "AMICUS_{}".format
        names = only or (field.name for field in fields(cls) if field.name not in FOR_ONE_RUN)
        given = {name: value for name in names if (value := os.getenv(variable(name.upper())))}
        return cls.of(given, lambda name: variable(name.upper()))

    @field_validator("*", mode="before")
    @classmethod
    def _as_config(cls, value: object, info: ValidationInfo) -> object:
        value = as_text(value)
        is_joined = info.field_name == "exclude" and isinstance(value, str)
        return str(value).split(os.pathsep) if is_joined else value

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, text: str) -> str:
        try:
            dg.ScheduleDefinition(job_name="any_job", cron_schedule=text)
        except dg.DagsterInvalidDefinitionError:
            raise ValueError("should be like '0 3 * * *'") from None
        return text

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, text: str) -> str:
        try:
            ZoneInfo(text)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError("should be like 'Europe/Paris'") from None
        return text
