"""Finding one person: their file in a source, and their rows in every warehouse."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from amicus.errors import InvalidInputError
from amicus.fleet.other_warehouses import folder_of, keys_at
from amicus.fleet.scan import file_at, key_of, scan
from amicus.settings import Settings
from amicus.userfile.copies import GZIP
from amicus.warehouse import erasures
from amicus.warehouse.manifest import Entry
from amicus.warehouse.store import Warehouse


@dataclass(frozen=True)
class Person:
    key: str
    file: Entry  # It may be gone.
    is_listed: bool  # The source has their file, erased or not.
    scopes: frozenset[str]  # See `amicus.warehouse.erasures`.
    paths: frozenset[str]  # Of that file, and of the one that the warehouse last read for the key.

    @classmethod
    def find(cls, settings: Settings, key: str) -> Self:
        """Look a key up in the source. One that is not there may still have rows, or come back."""
        source, key = settings.path(), key.removeprefix("./").removesuffix(GZIP)
        if not is_key(key):
            raise InvalidInputError(f"{key!r} is no key: {WHAT_A_KEY_IS}")
        warehouse, files = Warehouse(folder_of(settings)), dict[str, Entry]()
        if source.exists():
            found = scan(replace(settings, write_back=False))
            files = found.files | {key: file_at(key, path) for key, path in found.erased.items()}
        path = path_of(source, key)
        # A run lists a file once, so a link to it goes by the file's own key.
        file = files.get(key_of(key)) or next((f for f in files.values() if f.path == path), None)
        file = file or file_at(key_of(key), path)
        entry = warehouse.manifest.get(file.user_key)
        paths = {file.path, entry.path if entry else ""} - {""}
        scopes = erasures.scopes_of(source, settings.warehouse)
        return cls(file.user_key, file, file.user_key in files, frozenset(scopes), frozenset(paths))

    def marks(self) -> set[erasures.Mark]:
        return {mark for p in self.paths for mark in erasures.marks_of(self.scopes, self.key, p)}

    def is_erased(self) -> bool:
        return not self.marks().isdisjoint(erasures.load())

    def keys_in(self, warehouse: Warehouse) -> set[str]:
        """Find the keys that stand for this person in a warehouse, whether it has rows or not."""
        source, entries = warehouse.ledger.source, warehouse.manifest
        keys = {self.key} if warehouse.folder.name in self.scopes else set()
        keys |= {key for key, entry in entries.items() if self._is_file(entry, source)}
        return keys | keys_at(warehouse, self.paths)

    def _is_file(self, entry: Entry, source: str) -> bool:
        """Whether it is their file under another path: a hard link, or in a folder that moved."""
        identity = self.file.identity
        if not identity or entry.identity != identity:
            return False
        if os.path.exists(source):  # noqa: PTH110
            return file_at(entry.user_key, entry.path).identity == identity
        return entry.user_key == self.key  # A deleted file's inode is given to the next new one.


WHAT_A_KEY_IS = "a key is a file's path within the source, such as user-00001.db"


def is_key(key: str) -> bool:
    """Whether the text could be a key. No other is ever made into a path."""
    return "\0" not in key and {"", ".", ".."}.isdisjoint(key.split("/"))


def path_of(source: Path, key: str) -> str:
    """Say where a key's file is or would be, with links resolved. Nothing is opened."""
    real = source.resolve()
    if not real.is_dir() and key == real.name.removesuffix(GZIP):
        return str(real)
    plain = f"{real}/{key}"
    is_packed = not os.path.lexists(plain) and os.path.lexists(plain + GZIP)
    return os.path.realpath(plain + GZIP if is_packed else plain)
