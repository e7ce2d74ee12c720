"""Every setting, with its default and its kind. To add one, add a field."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from amicus import home, times
from amicus.errors import InvalidInputError
from amicus.settings import kinds
from amicus.settings.kinds import PATH, SWITCH, TEXT, Kind, SettingsError

# A warehouse records these, since a run that lost one would do harm.
RECORDED = ("rules", "scripture_db", "require_opt_in", "write_back", "exclude")

# Origins. Any other is the name of a variable, or the path of the project file.
ARGUMENT, DEFAULT = "argument", "default"

# "run" and "one run" have launchpad keys. All but "one run" last: they have a variable, and a key
# in the project file.
Group = Literal["run", "one run", "automation", "command"]

_NAME = kinds.matching(
    r"(?a)\w[\w.-]{0,63}", "up to 64 letters, digits, dots, dashes and underscores"
)
_GLOBS = kinds.list_of(TEXT, 'a list of globs like ["old", "*.test.db"]')
_RECORDED_NAMES = kinds.list_of(
    Kind("a name", RECORDED.__contains__), f"a list of some of {', '.join(RECORDED)}"
)


def _setting(group: Group, kind: Kind, default: object, description: str) -> Any:
    return field(default=default, metadata={"group": group, "kind": kind, "about": description})


@dataclass(frozen=True)
class Settings:
    """Plain values, as a person gives them. `load_settings` checks them, and fills this in."""

    source: str | None = _setting("run", PATH, None, "A user.db, or a folder. Default: the demo.")
    exclude: Sequence[str] = _setting("run", _GLOBS, (), "Globs of files and folders to pass over.")
    warehouse: str | None = _setting("run", _NAME, None, "Its name. Default: one per source.")
    rules: str | None = _setting("run", PATH, None, "A TOML file of thresholds and extensions.")
    scripture_db: str | None = _setting("run", PATH, None, "The app's content database.")
    require_opt_in: bool = _setting("run", SWITCH, False, "Leave out those who never consented.")
    write_back: bool = _setting("run", SWITCH, True, "False changes nothing in the source.")
    app_waits: bool = _setting("run", SWITCH, False, "Write while the app has its file open.")
    workers: int | None = _setting("run", kinds.whole(1, 256), None, "Default: by size and cores.")
    scheduler: str | None = _setting("run", TEXT, None, "A Dask scheduler, in place of processes.")

    user: str | None = _setting("one run", TEXT, None, "Only this file: its path in the source.")
    as_of: str | None = _setting("one run", kinds.TIME, None, "ISO 8601. Default: now.")
    force: bool = _setting("one run", SWITCH, False, "Write even what is up to date or in use.")
    app_compat: bool | None = _setting("one run", SWITCH, None, "Default: each file's choice.")
    accept_removals: bool = _setting("one run", SWITCH, False, "Go on although most users left.")
    reset: Sequence[str] = _setting("one run", _RECORDED_NAMES, (), "Recorded settings to drop.")

    cron: str = _setting("automation", TEXT, "0 3 * * *", "The schedule.")
    timezone: str = _setting("automation", kinds.TIME_ZONE, "UTC", "The schedule's time zone.")
    sensor_seconds: int = _setting("automation", kinds.whole(1), 60, "Between the sensor's looks.")
    keep_runs: int = _setting("automation", kinds.whole(1), 100, "Successful runs that are kept.")

    history: bool | None = _setting("command", SWITCH, None, "`amicus run` goes through Dagster.")
    host: str = _setting("command", TEXT, "127.0.0.1", "The address on which `serve` listens.")
    port: int = _setting("command", kinds.whole(0, 65_535), 8471, "The port of `serve`.")
    socket: str | None = _setting("command", PATH, None, "A Unix socket, in place of both.")
    chats: bool = _setting("command", SWITCH, False, "`serve` has the routes for conversations.")

    config: str | None = None  # The project file that was read, as an absolute path.
    origins: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    def origin(self, name: str) -> str:
        """Say where a value came from: "argument", a variable, the project file or "default"."""
        return self.origins.get(name, DEFAULT)

    def label(self, name: str) -> str:
        """Name a setting as its giver wrote it, to begin a message."""
        origin = self.origin(name)
        if origin == self.config:
            return f"{origin}: {name}"
        return name if origin in (ARGUMENT, DEFAULT) else origin

    def is_given(self, name: str) -> bool:
        """Whether someone chose the value, even if they chose the same as the default."""
        return name in self.origins or getattr(self, name) != FIELDS[name].default

    def path(self) -> Path:
        """Return `source`, which must be given."""
        if not self.source:
            raise SettingsError("give PATH, or set source in amicus.toml or AMICUS_SOURCE")
        if (scheme := url_scheme(self.source)) and not os.path.lexists(self.source):
            raise InvalidInputError(
                f"{scheme}:// cannot be read: a source is a local file or folder;"
                " docs/server.md shows how to sync one from object storage"
            )
        return home.expanded(self.source)

    def time(self) -> datetime:
        """Return `as_of`, or the present."""
        return times.resolve(self.as_of or None)


FIELDS = {each.name: each for each in fields(Settings) if each.metadata}
KINDS: dict[str, Kind] = {name: each.metadata["kind"] for name, each in FIELDS.items()}


def names_in(*groups: Group) -> tuple[str, ...]:
    return tuple(name for name, each in FIELDS.items() if each.metadata["group"] in groups)


LASTING = names_in("run", "automation", "command")


def variable_of(name: str) -> str:
    return f"AMICUS_{name.upper()}"


def url_scheme(path: str) -> str | None:
    found = re.match(r"(\w{2,}):/", path)
    return found[1] if found else None
