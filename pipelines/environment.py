"""A deployment's settings, from the environment. A wrong one is named before anything starts."""

from typing import TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import dagster as dg
from pydantic import BaseModel, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from amicus.errors import InvalidInputError
from amicus.fleet.options import SourceOptions

_Model = TypeVar("_Model", bound=BaseModel)


class Retention(BaseModel):
    keep_runs: int = Field(
        default=100, ge=1, description="Successful runs kept, by what started them."
    )


class Deployment(SourceOptions, Retention):
    """A source, and when it is refreshed."""

    cron: str = Field(default="0 3 * * *", description="The schedule.")
    timezone: str = Field(default="UTC", description="The schedule's time zone.")
    sensor_seconds: int = Field(default=60, ge=1, description="Between the sensor's looks.")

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


def from_environment(model: type[_Model]) -> _Model:
    """Each field comes from the variable `AMICUS_FIELD`."""

    class Environment(BaseSettings, model):  # type: ignore[valid-type,misc]
        model_config = SettingsConfigDict(env_prefix="AMICUS_", env_ignore_empty=True)

    try:
        return model(**Environment().model_dump())
    except ValidationError as error:
        fault = error.errors()[0]
        name, wanted = f"AMICUS_{fault['loc'][0]}".upper(), fault["msg"].partition("should be ")[2]
        raise InvalidInputError(f"{name} must be {wanted}, not {fault['input']!r}") from None
