"""The warehouses in AMICUS_HOME: listing them, recounting a month, and removing one."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from amicus import home
from amicus.errors import InvalidInputError, NotFoundError
from amicus.report import stored
from amicus.warehouse import lock, older
from amicus.warehouse.locating import names_for
from amicus.warehouse.store import Warehouse, every_warehouse, locked
from amicus.warehouse.tables import MANIFEST, TOTALS


@dataclass(frozen=True)
class Listed:
    name: str
    source: Path | None  # That was last read into it. Format 4 did not note it.
    users: int
    last_run: datetime | None
    warehouse: Path


def listed() -> list[Listed]:
    return list(map(_describe, every_warehouse()))


def find(name_or_path: str) -> Listed:
    """Find a warehouse by its name, or else by its source."""
    known = {each.name: each for each in listed()}
    names = [name_or_path] if name_or_path in known else names_for(home.expanded(name_or_path))
    if not names:
        raise NotFoundError(f"{name_or_path} has no warehouse; `amicus sources` lists them")
    if len(names) > 1:
        raise InvalidInputError(
            f"{name_or_path} was read into {' and '.join(names)}; give one of those names"
        )
    return known[names[0]]


def recount(name: str, month: str) -> stored.Recount:
    """Replace a month's closed figure with its live total, once any run on it is done."""
    with locked(home.sources() / name) as warehouse:
        return stored.recount(warehouse, month)


def remove(name: str) -> None:
    """Delete a warehouse with its totals, once any run on it is done. Erasures stay."""
    with lock.claimed(folder := home.sources() / name):
        shutil.rmtree((warehouse := Warehouse(folder)).tables)
        older.remove_leftovers(folder, ())
        # The manifest goes last, so that a removal which is cut short is still listed.
        last = warehouse.path(MANIFEST)
        for path in sorted(folder.iterdir(), key=lambda path: path == last):
            if path.is_file():
                path.unlink()
    with suppress(OSError):  # A run that was waiting has begun a new warehouse here.
        folder.rmdir()


def _describe(warehouse: Warehouse) -> Listed:
    metadata, totals = warehouse.metadata, warehouse.path(TOTALS)
    read_at = metadata.read_at or (totals.exists() and int(totals.stat().st_mtime))
    return Listed(
        name=warehouse.folder.name,
        source=Path(metadata.source) if metadata.source else None,
        users=sum(entry.was_user for entry in warehouse.manifest.values()),
        last_run=datetime.fromtimestamp(read_at, UTC) if read_at else None,
        warehouse=warehouse.tables,
    )
