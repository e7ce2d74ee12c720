"""A profile and usage as JSON: the commands, the HTTP API and an export all give these."""

import dataclasses
import json
from datetime import datetime
from pathlib import PurePath
from typing import Any

from amicus import times
from amicus.store.reader import Profile
from amicus.store.usage import UsageStore


def of_profile(profile: Profile) -> dict[str, Any]:
    return dataclasses.asdict(profile) | {"token_count": profile.token_count}


def of_usage(usage: UsageStore, as_of: datetime) -> dict[str, Any]:
    return {
        "today": usage.today(as_of),
        "this_month": usage.this_month(as_of),
        "monthly": usage.monthly(live=True),  # The stored rows outlast the app's Clear History.
    }


def to_json(value: object) -> str:
    """Dataclasses become objects, and times ISO 8601. Escaping keeps control codes out."""
    return json.dumps(value, indent=2, default=_plain)


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return times.to_iso(value)
    if isinstance(value, PurePath):
        return str(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"{type(value).__name__} has no JSON form")
