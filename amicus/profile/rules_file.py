"""Rules from a TOML file. Whatever is wrong in it is named before anything runs."""

import os
from typing import Any

from amicus import home
from amicus.errors import InvalidInputError
from amicus.profile.rules import Rules
from amicus.settings import project_file, toml_file
from amicus.settings.kinds import Kind, list_of, matching, suggestion, whole

_KINDS = {
    "recent_days": whole(1, 3_650),
    "focus_days": whole(1, 3_650),
    "focus_chapters": whole(1),
    "deep_opens": whole(1),
    "tradition_share": Kind(
        "a number from 0 to 1", lambda value: type(value) in (int, float) and 0 <= value <= 1
    ),
    "tradition_opens": whole(1),
    "max_tokens": whole(20, 2_000),  # A thin profile's one sentence must fit.
    "optional_sections": list_of(matching(r"\w+", "a name"), "a list of names of sections"),
    "extensions": list_of(matching(r"\w+(\.\w+)*:\w+", "a name"), 'a list like ["module:name"]'),
    "monthly_quotas": list_of(whole(1), "a list of whole numbers above 0"),
}


def load(path: str | os.PathLike[str] | None = None) -> Rules:
    """Read a rules file, or a project file's `[rules]` table. Without a path, give the defaults."""
    if not path:
        return Rules()
    return Rules(**values_in(path), folder=str(home.expanded(path).absolute().parent))


def values_in(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the rules that the file sets, checked."""
    file = home.expanded(path)
    values = toml_file.read(file)
    if isinstance(values.get("rules"), dict):
        project_file.read(file)  # A rule that stands above the table must not be passed over.
        values = values["rules"]
    for key, value in values.items():
        if key not in _KINDS:
            raise InvalidInputError(f"{file}: there is no rule {key!r}; {suggestion(key, _KINDS)}")
        if fault := _KINDS[key].fault(value):
            raise InvalidInputError(f"{file}: {key} {fault}")
        if type(value) is list:
            # The order of extensions is the order of their sentences.
            values[key] = tuple(dict.fromkeys(value if key == "extensions" else sorted(value)))
    return values
