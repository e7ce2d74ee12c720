"""The project file, `amicus.toml`: every lasting setting, and the rules."""

from pathlib import Path
from typing import Any

from amicus import home
from amicus.errors import InvalidInputError
from amicus.settings import toml_file
from amicus.settings.kinds import PATH, SettingsError, suggestion
from amicus.settings.model import KINDS, LASTING, url_scheme

NAME = "amicus.toml"


def read(path: Path) -> dict[str, Any]:
    """Return the file's settings, checked, and with their paths joined to its folder.

    With a `[rules]` table the file is its own rules file, so `rules` is then its path.
    """
    try:
        values = toml_file.read(path)
    except InvalidInputError as error:
        raise SettingsError(str(error)) from None
    if isinstance(table := values.get("rules"), dict):
        values["rules"] = str(path)
        if misplaced := [key for key in table if key in KINDS]:
            raise SettingsError(f"{path}: {misplaced[0]} is a setting; move it above [rules]")
    for key, value in values.items():
        if key in KINDS and key not in LASTING:
            raise SettingsError(f"{path}: {key} is for one run; give it as a flag")
        if key not in KINDS:
            raise SettingsError(f"{path}: there is no setting {key!r}; {suggestion(key, LASTING)}")
        if fault := KINDS[key].fault(value):
            raise SettingsError(f"{path}: {key} {fault}")
        if KINDS[key] is PATH and not url_scheme(value):
            # Links are not resolved: `backups/latest` may point elsewhere tomorrow.
            values[key] = str(path.parent / home.expanded(value))
    return values
