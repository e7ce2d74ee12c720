"""A deployment's settings, from the environment. A wrong one is named before anything starts."""

import os
from dataclasses import dataclass
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import dagster as dg

from amicus.errors import InvalidInputError


@dataclass(frozen=True)
class Settings:
    source: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    cron: str = "0 3 * * *"
    timezone: str = "UTC"
    sensor_seconds: int = 60
    keep_runs: int = 100

    @classmethod
    def from_environment(cls) -> Self:
        return cls(
            source=os.environ.get("AMICUS_SOURCE") or None,
            workers=_count("AMICUS_WORKERS"),
            scheduler=os.environ.get("AMICUS_SCHEDULER") or None,
            cron=_cron("AMICUS_CRON") or cls.cron,
            timezone=_timezone("AMICUS_TIMEZONE") or cls.timezone,
            sensor_seconds=_count("AMICUS_SENSOR_SECONDS") or cls.sensor_seconds,
            keep_runs=keep_runs(),
        )


def keep_runs() -> int:
    return _count("AMICUS_KEEP_RUNS") or Settings.keep_runs


def _count(name: str) -> int | None:
    if not (text := os.environ.get(name, "").strip()):
        return None
    if not text.isdecimal() or not int(text):
        raise InvalidInputError(f"{name} must be a whole number above 0, not {text!r}")
    return int(text)


def _cron(name: str) -> str:
    if text := os.environ.get(name, "").strip():
        try:
            dg.ScheduleDefinition(job_name="any_job", cron_schedule=text)
        except dg.DagsterInvalidDefinitionError:
            raise InvalidInputError(f"{name} must be like '0 3 * * *', not {text!r}") from None
    return text


def _timezone(name: str) -> str:
    if text := os.environ.get(name, "").strip():
        try:
            ZoneInfo(text)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InvalidInputError(f"{name} must be like 'Europe/Paris', not {text!r}") from None
    return text
