"""Rules from a TOML file. Whatever is wrong in it is named before anything runs."""

import difflib
import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from amicus import home
from amicus.errors import FileError, InvalidInputError
from amicus.profile.rules import Rules

_Requirement = tuple[str, Callable[[Any], bool]]


def load(path: str | os.PathLike[str] | None = None) -> Rules:
    """Read the rules in `path`, else in `AMICUS_RULES`, else the defaults."""
    if not (path := path or os.environ.get("AMICUS_RULES")):
        return Rules()
    file = home.expanded(path)
    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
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
            # The order of extensions is the order of their sentences.
            values[key] = tuple(dict.fromkeys(value if key == "extensions" else sorted(value)))
    return Rules(**values, folder=str(file.absolute().parent))


def _requirements() -> dict[str, _Requirement]:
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
            "a list of names of sections",
            lambda value: _all_match(value, r"\w+"),
        ),
        "extensions": (
            'a list like ["module:name"]',
            lambda value: _all_match(value, r"\w+(\.\w+)*:\w+"),
        ),
        "monthly_quotas": (
            "a list of whole numbers above 0",
            lambda value: type(value) is list and all(map(count[1], value)),
        ),
    }


def _whole(least: int, most: int) -> _Requirement:
    wanted = f"a whole number from {least:,} to {most:,}"
    return wanted, lambda value: type(value) is int and least <= value <= most


def _all_match(value: object, pattern: str) -> bool:
    return type(value) is list and all(
        type(item) is str and re.fullmatch(pattern, item) for item in value
    )
