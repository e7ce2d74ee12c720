"""Opening the DB of a command that works on one person's file."""

from pathlib import Path
from typing import Any

from amicus.settings import load_settings
from amicus.store import database


def opened(path: Path, *, create: bool = False, **given: Any) -> database.Database:
    """Open it as `amicus.open` does, but with the project file in the working folder too."""
    return database.opened(path, load_settings(**given), create=create)
