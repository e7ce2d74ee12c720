"""The settings of a warehouse's last run, so that a command cannot lose one by accident."""

import json
import logging
import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from amicus import home
from amicus.errors import FileError, writing_to
from amicus.settings import RECORDED, Settings, SettingsError
from amicus.settings.kinds import PATH
from amicus.settings.model import KINDS

log = logging.getLogger(__name__)

_FILE = "settings.json"
_KEPT = (*RECORDED, "source")


def require_kept(folder: Path, settings: Settings) -> None:
    """Stop a command that has lost a setting of the last run. Nothing is changed.

    A new warehouse is held to those that read the same files, since its name may be what was lost.
    """
    if (folder / _FILE).exists():
        _require_kept(folder, settings)
        return
    source = settings.path().resolve()
    for record in sorted(home.sources().glob(f"*/{_FILE}")):
        with suppress(FileError):  # A damaged record stops the commands on its own warehouse.
            if was := _read(record.parent).get("source"):
                other = Path(was).resolve()
                if source.is_relative_to(other) or other.is_relative_to(source):
                    _require_kept(record.parent, settings, lost_name=other == source)


def _require_kept(folder: Path, settings: Settings, *, lost_name: bool = False) -> None:
    last, defaults = _read(folder), _values(Settings())
    lost = {
        name: value
        for name, value in last.items()
        if name in RECORDED
        if value != defaults[name] and not settings.is_given(name) and name not in settings.reset
    }
    if not lost:
        return
    was = ", ".join(f"{name} = {_spelled(value)}" for name, value in lost.items())
    flags = shlex.join(flag for name, value in lost.items() for flag in _flags(name, value))
    flags += f" --warehouse {folder.name}" if lost_name else ""
    resets = " ".join(f"--reset {name}" for name in lost)
    it = "it" if len(lost) == 1 else "them"
    raise SettingsError(
        f"the warehouse {folder.name} was last run with {was}, and nothing sets {it} now."
        f" To keep {it}, put {it} in amicus.toml, or give {flags}."
        f" To drop {it}, give {resets}, or in Dagster's launchpad reset: [{', '.join(lost)}]"
    )


def record(folder: Path, settings: Settings) -> None:
    """Note the settings of a run, under the warehouse's lock, and say which have changed."""
    last, now = _read(folder), _values(settings)
    if last == now:
        return
    draft = folder / f"{_FILE}.new"
    with writing_to(folder / _FILE):
        with open(draft, "w", encoding="utf-8", opener=_private) as file:
            print(json.dumps(now, indent=2), file=file, flush=True)
            os.fsync(file.fileno())
        draft.replace(folder / _FILE)
    for name, value in last.items():
        if name in RECORDED and value != now[name]:
            log.warning("%s has changed from %s to %s", name, _spelled(value), _spelled(now[name]))


def _values(settings: Settings) -> dict[str, Any]:
    """Give the recorded settings as JSON holds them, with paths that are right in any folder."""
    values = {name: getattr(settings, name) for name in _KEPT}
    for name, value in values.items():
        if value and KINDS[name] is PATH:
            values[name] = os.path.abspath(home.expanded(value))  # noqa: PTH100 - it drops `..`
    return values | {"exclude": sorted(settings.exclude)}


def _read(folder: Path) -> dict[str, Any]:
    """Return the last run's settings. A new warehouse has none, and nor has an older release's."""
    damaged = FileError(
        folder / _FILE, "is damaged; check your settings with `amicus config`, then delete it"
    )
    try:
        stored = json.loads((folder / _FILE).read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise damaged from error
    if not isinstance(stored, dict):
        raise damaged
    return {name: stored[name] for name in _KEPT if name in stored}


def _flags(name: str, value: object) -> list[str]:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    items = value if isinstance(value, list) else [value]
    return [part for item in items for part in (f"--{flag}", str(item))]


def _spelled(value: object) -> str:
    return "the default" if value is None else json.dumps(value, ensure_ascii=False)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
