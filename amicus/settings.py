"""The settings of a run, or of one call. The CLI, the library and Dagster all fill in this type."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from amicus import home, times
from amicus.errors import InvalidInputError

_YES, _NO = ("1", "true", "yes", "on"), ("", "0", "false", "no", "off")


def option(default: object, description: str) -> Any:
    """Dagster's launchpad shows the description."""
    return field(default=default, metadata={"description": description})


@dataclass(frozen=True)
class Settings:
    """Plain values, as a person gives them."""

    source: str | None = option(None, "A user.db, or a folder. Default: the demo.")
    exclude: Sequence[str] = option((), "Globs of files and folders to pass over.")
    warehouse: str | None = option(None, "A name for the warehouse. Default: one per source.")
    rules: str | None = option(None, "A TOML file of thresholds and extensions.")
    scripture_db: str | None = option(None, "The app's content database.")
    require_opt_in: bool = option(False, "Treat those who never consented as opted out.")
    write_back: bool = option(True, "Turn it off to read copies, and change nothing in them.")
    app_waits: bool = option(False, "The app sets a busy timeout: write while it is open.")
    workers: int | None = option(None, "Processes. Default: by size and cores.")
    scheduler: str | None = option(None, "A Dask scheduler, in place of processes.")
    # These are meant for one run, so no variable sets them.
    user: str | None = option(None, "Read and write only this file: its path within the source.")
    as_of: str | None = option(None, "ISO 8601, for the whole run. Default: now.")
    force: bool = option(False, "Write each profile, even if it is up to date or in use.")
    app_compat: bool | None = option(None, "Default: each file's choice, else on with consent.")
    accept_removals: bool = option(False, "Go on although most of the users have gone.")

    def path(self) -> Path:
        """Return `source`, which must be given."""
        assert self.source
        if (url := re.match(r"\w{2,}:/", self.source)) and not os.path.lexists(self.source):
            raise InvalidInputError(
                f"{url[0]}/ cannot be read: a source is a local file or folder;"
                " docs/server.md shows how to sync one from object storage"
            )
        return home.expanded(self.source)

    def time(self) -> datetime:
        """Return `as_of`, or the present."""
        return times.resolve(self.as_of or None)

    def __post_init__(self) -> None:
        if self.workers is not None and not 1 <= self.workers <= 256:
            raise InvalidInputError(f"workers must be from 1 to 256, not {self.workers}")
        if self.warehouse is not None and not re.fullmatch(r"\w[\w.-]{0,63}", self.warehouse, re.A):
            raise InvalidInputError(
                "warehouse must be up to 64 letters, digits, dots, dashes and underscores,"
                f" not {self.warehouse!r}"
            )


FOR_ONE_RUN = ("user", "as_of", "force", "app_compat", "accept_removals")


def load_settings(**given: Any) -> Settings:
    """Make settings in which two variables count, whatever the arguments say."""
    for name in ("require_opt_in", "app_waits"):
        given[name] = _is_on(f"AMICUS_{name.upper()}") or given.get(name, False)
    given["exclude"] = tuple(given.get("exclude") or ())
    return Settings(**{name: as_text(value) for name, value in given.items()})


def as_text(value: object) -> Any:
    """Spell a path or a time as text, which is how Dagster's config holds them."""
    return str(value) if isinstance(value, os.PathLike | datetime) else value


def _is_on(variable: str) -> bool:
    value = os.environ.get(variable, "").strip()
    if value.lower() not in (*_YES, *_NO):
        raise InvalidInputError(f"{variable} must be true or false, not {value!r}")
    return value.lower() in _YES
