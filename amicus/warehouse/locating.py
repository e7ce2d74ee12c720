"""Which warehouse is a source's, also after the source has been moved."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from amicus import home
from amicus.settings import Settings
from amicus.userfile.parts import parts_of
from amicus.warehouse import erasures, people
from amicus.warehouse.store import Warehouse, every_warehouse

_MOST_OPENED = 20  # Files that are read to see whether a folder is an earlier one, moved.


def folder_of(settings: Settings) -> Path:
    """Find a source's warehouse. It may not exist yet, or still be named after the old place."""
    own, source = _named_folder(settings), settings.path()
    if settings.warehouse or own.exists() or not source.is_dir():
        return own
    return next((other.folder for other in every_warehouse() if _was_moved(other, source)), own)


def follow_move(settings: Settings) -> Path:
    """Name a moved source's warehouse after its new place, with its erasures. Returns it."""
    own, found = _named_folder(settings), folder_of(settings)
    if found != own:
        erasures.follow(found.name, own.name)
        with suppress(FileNotFoundError):  # Another run has just done the same.
            found.replace(own)
    return own


def names_for(source: Path) -> list[str]:
    """Name the warehouses that this source was the last to be read into."""
    real = source.resolve()
    return [
        warehouse.folder.name
        for warehouse in every_warehouse()
        if warehouse.metadata.source == str(real) or warehouse.folder.name == home.source_id(real)
    ]


def scopes_of(settings: Settings) -> set[str]:
    """Name the places within which a key of this source stands for one person, for erasures."""
    source = settings.path()
    # A link such as `backups/latest` is the same source, wherever it points tonight.
    ids = {home.source_id(source.resolve()), home.source_id(source.absolute())}
    return {*ids, folder_of(settings).name, *names_for(source)}


def _named_folder(settings: Settings) -> Path:
    return home.sources() / (settings.warehouse or home.source_id(settings.path().resolve()))


def _was_moved(warehouse: Warehouse, source: Path) -> bool:
    """Whether an unnamed warehouse's files have all gone, and one of them is now in `source`."""
    was_at = warehouse.metadata.source
    if not was_at or warehouse.folder.name != home.source_id(Path(was_at).resolve()):
        return False
    paths = (file.identity.path for file in warehouse.manifest.values())
    if any(path == was_at or os.path.lexists(path) for path in paths):
        return False
    here = (
        (key, file)
        for key, known in warehouse.manifest.items()
        if (file := parts_of(f"{source.resolve()}/{key}", is_backup=True))
        and file.inode == known.identity.inode
    )
    seen = (people.look_at(*each, even_if_opted_out=False) for each in islice(here, _MOST_OPENED))
    return any(people.keys_in(warehouse, [now]).get(now.key) == "yes" for now in seen)
