"""The settings of a warehouse's last run, so that a command cannot lose one by accident."""

import json
from pathlib import Path

from amicus.settings import Settings

_RECORDED = ("rules", "scripture_db", "require_opt_in", "write_back", "exclude")


def record(folder: Path, settings: Settings) -> None:
    """Note the settings of a run, under the warehouse's lock."""
    values = {name: getattr(settings, name) for name in _RECORDED}
    (folder / "settings.json").write_text(json.dumps(values), "utf-8")


def require_kept(folder: Path, settings: Settings) -> None:
    """Stop a command that has lost a setting of the last run. Nothing is changed."""
