"""Rules from a TOML file. Whatever is wrong in it is named before anything runs."""

import difflib
import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from amicus.errors import FileError, InvalidInputError
from amicus.profile.rules import Rules
from amicus.profile.sections import SECTIONS

_Requirement = tuple[str, Callable[[Any], bool]]


def load(path: str | os.PathLike[str] | None = None) -> Rules:
    """The rules in `path`, else in `AMICUS_RULES`, else the defaults."""
    if not (path := path or os.environ.get("AMICUS_RULES")):
        return Rules()
    try:
        values = tomllib.loads(Path(path).expanduser().read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise FileError(Path(path), str(error.strerror).lower()) from error
    except UnicodeDecodeError:
        raise InvalidInputError(f"{path}: a rules file must be saved as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InvalidInputError(f"{path}: not TOML: {error}") from None
    requirements = _requirements()
    for key, value in values.items():
        if key not in requirements:
            close = difflib.get_close_matches(key, requirements, n=1)
            hint = f"did you mean {close[0]}?" if close else f"use {', '.join(requirements)}"
            raise InvalidInputError(f"{path}: there is no rule {key!r}; {hint}")
        wanted, holds = requirements[key]
        if not holds(value):
            raise InvalidInputError(f"{path}: {key} must be {wanted}, not {value!r}")
        if type(value) is list:
            values[key] = tuple(sorted(set(value)))
    return Rules(**values)


def _requirements() -> dict[str, _Requirement]:
    optional = [section.name for section in SECTIONS if section.optional]
    count = _whole(1, 1_000_000)
    return {
        "recent_days": _whole(1, 3_650),
        "focus_days": _whole(1, 3_650),
        "focus_chapters": count,
        "deep_opens": count,
        "tradition_share": (
            "a number from 0 to 1",
            lambda value: type(value) in (int, float) and 0 <= value <= 1,
        ),
        "max_tokens": _whole(20, 2_000),  # A thin profile's one sentence must fit.
        "optional_sections": (
            f"a list of some of {optional}",
            lambda value: type(value) is list and all(name in optional for name in value),
        ),
        "monthly_quotas": (
            "a list of whole numbers above 0",
            lambda value: type(value) is list and all(map(count[1], value)),
        ),
    }


def _whole(least: int, most: int) -> _Requirement:
    wanted = f"a whole number from {least:,} to {most:,}"
    return wanted, lambda value: type(value) is int and least <= value <= most
