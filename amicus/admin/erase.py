"""Erasing a person from every warehouse, so that it holds when their file comes back."""

from dataclasses import dataclass

import polars as pl

from amicus import home
from amicus.admin.people import WHAT_A_KEY_IS, Person
from amicus.errors import AmicusError, FileError, NotFoundError
from amicus.fleet.other_warehouses import every_warehouse, remove_users
from amicus.settings import Settings
from amicus.userfile import copies
from amicus.warehouse import erasures, lock
from amicus.warehouse.store import Warehouse


@dataclass(frozen=True)
class Erased:
    user: str
    removed_from: list[str]  # The names of warehouses.
    same_key_in: list[str]  # Those that have this key from another file, and keep it.
    file: str | None  # If it is still there.


def erase(settings: Settings, key: str, *, force: bool = False) -> Erased:
    """Record the erasure, then remove the person's rows. Repeating it finishes one cut short."""
    if settings.warehouse and not (force or (home.sources() / settings.warehouse).is_dir()):
        raise NotFoundError(
            f"no warehouse {settings.warehouse!r}: `amicus sources` lists them;"
            " if no run has made it yet, --force erases the key all the same"
        )
    person = Person.find(settings, key)
    if not (force or person.is_listed or person.is_erased() or _is_in_a_warehouse(person)):
        raise NotFoundError(
            f"no user {key!r} in {settings.source} or its warehouse: {WHAT_A_KEY_IS};"
            " if their file is already gone, --force erases the key all the same"
        )
    erasures.add(person.marks())  # First, so that no run which starts now reads them.
    removed_from, same_key_in, failures = [], [], []
    # A first run has no manifest yet, and may be reading their file.
    for folder in sorted(path.parent for path in home.sources().glob("*/warehouse")):
        try:
            with lock.claimed(folder):
                if _erase_in(warehouse := Warehouse(folder), person):
                    removed_from.append(folder.name)
                elif person.key in warehouse.manifest:
                    same_key_in.append(folder.name)
        except FileError as error:
            failures.append(str(error))
    copies.scratch_folder()  # This clears what a killed command has left there.
    if failures:
        raise AmicusError(f"the erasure is unfinished, so repeat it: {'; '.join(failures)}")
    file = person.file.path if person.is_listed else None
    return Erased(person.key, removed_from, same_key_in, file)


def undo(settings: Settings, key: str) -> str:
    """Let runs read the person's file again. Returns their key."""
    person = Person.find(settings, key)
    if not erasures.remove(person.marks()):
        raise NotFoundError(f"{key!r} is not erased from {settings.warehouse or settings.source}")
    return person.key


def _is_in_a_warehouse(person: Person) -> bool:
    return any(
        not person.keys_in(warehouse).isdisjoint(warehouse.manifest)
        for warehouse in every_warehouse()
    )


def _erase_in(warehouse: Warehouse, person: Person) -> bool:
    """Return whether the warehouse held anything of theirs."""
    if not (keys := person.keys_in(warehouse)):
        return False
    marks, scope = person.marks(), warehouse.folder.name
    entries = warehouse.manifest
    for key in keys:
        path = entries[key].path if key in entries else ""
        marks |= erasures.marks_of([scope], key, path or person.file.path)
    erasures.add(marks)

    names = warehouse.names()
    if all(warehouse.has(name) and not _has_rows(warehouse.scan(name), keys) for name in names):
        return False
    remove_users(warehouse, keys)
    return True


def _has_rows(table: pl.LazyFrame, keys: set[str]) -> bool:
    if "user_key" not in table.collect_schema():
        return False
    return bool(table.select(pl.col("user_key").is_in(list(keys)).any()).collect().item())
