"""Erasing a person from every warehouse, so that it holds when their file comes back."""

from dataclasses import dataclass

from amicus import home
from amicus.admin.person import WHAT_A_KEY_IS, Person
from amicus.errors import AmicusError, FileError, NotFoundError
from amicus.settings import Settings
from amicus.userfile import copies
from amicus.userfile.parts import Parts
from amicus.warehouse import erasures
from amicus.warehouse.store import Warehouse, every_warehouse, locked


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
            with locked(folder) as warehouse:
                if _erase_in(warehouse, person):
                    removed_from.append(folder.name)
                elif person.key in warehouse.manifest:
                    same_key_in.append(folder.name)
        except FileError as error:
            failures.append(str(error))
    copies.remove_abandoned()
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
        answer == "yes" and key in warehouse.manifest
        for warehouse in every_warehouse()
        for key, answer in person.keys_in(warehouse).items()
    )


def _erase_in(warehouse: Warehouse, person: Person) -> bool:
    """Return whether the warehouse held anything of theirs.

    Rows that may be theirs go too. A stranger's come back with the next run, as they get no mark.
    """
    keys, marks, scope = person.keys_in(warehouse), person.marks(), warehouse.folder.name
    if scope in person.scopes:  # Runs now pass over this key, whoever had it before.
        keys.setdefault(person.key, "unsure")
    for key in (key for key, answer in keys.items() if answer == "yes"):
        path = warehouse.manifest[key].identity.path if key in warehouse.manifest else ""
        marks |= erasures.marks_of([scope], key, Parts(path or person.file.path))
    erasures.add(marks)
    if not (keys and warehouse.forget(keys)):
        return False
    warehouse.commit()
    return True
