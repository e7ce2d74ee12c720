"""Finding one person by their key: their file in a source, and their rows in every warehouse."""

import os
from dataclasses import dataclass, replace
from typing import Self

from amicus.errors import InvalidInputError
from amicus.fleet.scan import is_key, scan
from amicus.settings import Settings
from amicus.userfile.parts import Parts, key_of, parts_of, plain_name
from amicus.warehouse import erasures, people
from amicus.warehouse.locating import scopes_of
from amicus.warehouse.people import Answer, Sighting
from amicus.warehouse.store import Warehouse, every_warehouse

WHAT_A_KEY_IS = "a key is a file's path within the source, such as user-00001.db"


@dataclass(frozen=True)
class Person:
    key: str
    file: Parts  # It may be gone.
    is_listed: bool  # The source has their file, erased or not.
    scopes: frozenset[str]  # See `amicus.warehouse.erasures`.
    sightings: tuple[Sighting, ...]  # Of that file now, and as its warehouse last read it.

    @classmethod
    def find(cls, settings: Settings, key: str) -> Self:
        """Look a key up in the source. One that is not there may still have rows, or come back."""
        key, file, is_listed = _file_of(settings, plain_name(key.removeprefix("./")))
        now = people.look_at(key, file, even_if_opted_out=True)
        scopes = frozenset(scopes_of(settings))
        last = _as_last_read(now, scopes)
        if last and now.history is None:  # Of a file that is gone or damaged, we know only that.
            identity = now.identity._replace(created=last.identity.created)
            now = Sighting(key, identity, last.fingerprint, last.history)
        sightings = (now, last._replace(history=now.history)) if last else (now,)
        return cls(key, file, is_listed, scopes, sightings)

    def marks(self) -> set[erasures.Mark]:
        files = [
            self.file,
            *(Parts(seen.identity.path) for seen in self.sightings if seen.identity.path),
        ]
        return {mark for file in files for mark in erasures.marks_of(self.scopes, self.key, file)}

    def is_erased(self) -> bool:
        return not self.marks().isdisjoint(erasures.load())

    def keys_in(self, warehouse: Warehouse) -> dict[str, Answer]:
        is_theirs = warehouse.folder.name in self.scopes
        return people.keys_in(warehouse, self.sightings, is_their_source=is_theirs)


def _as_last_read(now: Sighting, scopes: frozenset[str]) -> Sighting | None:
    """Find the person in the latest of the warehouses that have read them under this key."""
    for warehouse in sorted(every_warehouse(), key=lambda each: -each.metadata.read_at):
        found = people.keys_in(warehouse, [now], is_their_source=warehouse.folder.name in scopes)
        if found.get(now.key) == "yes" and now.key in warehouse.manifest:
            return people.as_last_read(warehouse, now.key)
    return None


def _file_of(settings: Settings, key: str) -> tuple[str, Parts, bool]:
    """Give the key as a run has it, the file or its place, and whether the source has it."""
    if not is_key(key):
        raise InvalidInputError(f"{key!r} is no key: {WHAT_A_KEY_IS}")
    source, files = settings.path().resolve(), dict[str, Parts]()
    if source.exists():
        # Without write-back, packed files count too.
        found = scan(replace(settings, write_back=False), must_be_readable=False)
        files = found.files | found.erased
    if key_of(key) in files:
        return key_of(key), files[key_of(key)], True
    is_the_source = not source.is_dir() and key == plain_name(source.name)
    name = plain_name(str(source)) if is_the_source else f"{source}/{key}"
    file = parts_of(name, is_backup=True) or Parts(os.path.realpath(name))
    # A run lists a file once, so a link to it goes by the file's own key.
    listed_as = next((other for other in files if files[other].path == file.path), None)
    return listed_as or key_of(key), file, listed_as is not None
