"""The kinds of value that a setting or a rule can have, and the words that refuse a wrong one."""

import os
import re
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from amicus import times
from amicus.errors import InvalidInputError


class SettingsError(InvalidInputError):
    """A setting is wrong or missing. A command then ends with exit code 2."""


class Kind(NamedTuple):
    wanted: str  # It follows "must be".
    holds: Callable[[Any], object]
    # Reads a variable or an argument. Text that it cannot read comes back as it is, to be refused.
    from_text: Callable[[str], object] = str

    def fault(self, value: object) -> str | None:
        return None if self.holds(value) else f"must be {self.wanted}, not {value!r}"


def whole(least: int, most: int = 1_000_000) -> Kind:
    return Kind(
        f"a whole number from {least:,} to {most:,}",
        lambda value: type(value) is int and least <= value <= most,
        lambda text: int(text) if re.fullmatch(r"\s*-?\d{1,18}\s*", text) else text,
    )


def matching(pattern: str, wanted: str) -> Kind:
    return Kind(wanted, lambda value: isinstance(value, str) and re.fullmatch(pattern, value))


def list_of(item: Kind, wanted: str) -> Kind:
    return Kind(
        wanted,
        lambda value: isinstance(value, list | tuple) and all(map(item.holds, value)),
        lambda text: [part for part in text.split(os.pathsep) if part],
    )


def suggestion(name: str, known: Collection[str]) -> str:
    """Say what may have been meant by a name that is not known."""
    from difflib import get_close_matches

    close = get_close_matches(name, known, n=1)
    return f"did you mean {close[0]}?" if close else f"use {', '.join(known)}"


def _is_time(value: object) -> bool:
    try:
        return isinstance(value, str) and bool(times.parse(value))
    except InvalidInputError:
        return False


def _is_time_zone(value: object) -> bool:
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return isinstance(value, str) and bool(ZoneInfo(value))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return False


def _unless_empty(text: str) -> str | None:
    return text or None


_YES, _NO = ("1", "true", "yes", "on", "t", "y"), ("0", "false", "no", "off", "f", "n")
_SWITCHES = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)

SWITCH = Kind(
    "true or false",
    lambda value: type(value) is bool,
    lambda text: _SWITCHES.get(text.strip().lower(), text),
)
TEXT = matching(r"[^\0]+", "text")._replace(from_text=_unless_empty)
PATH = TEXT._replace(wanted="a path")
TIME = Kind("a time like 2026-12-20T12:00:00Z", _is_time, _unless_empty)
TIME_ZONE = Kind("a time zone like 'Europe/Paris'", _is_time_zone)
