"""Turning a request's key into a file that a run would list, without a scan for each request."""

import os
import threading
import time
from pathlib import Path
from typing import NamedTuple

from amicus import home
from amicus.api.failures import UnavailableError
from amicus.errors import ConflictError, FileError, InvalidInputError, LockedError, NotFoundError
from amicus.fleet.scan import is_key, scan, why_unmounted, would_list
from amicus.settings import Settings
from amicus.userfile.parts import Parts, is_part_of_a_database, parts_of, plain_name
from amicus.warehouse import erasures
from amicus.warehouse.locating import folder_of, scopes_of
from amicus.warehouse.store import Warehouse

_TRUSTED_SECONDS = 10  # For which a scan's verdict on the source, or on a key, causes no other.
_KEY_BYTES = 200  # SQLite takes paths of 512, and a name needs room for `-journal`.
_WITNESSES = 5  # Listed files whose loss shows at once that the source has changed.


class _Scanned(NamedTuple):
    at: float
    root: str  # The source, with links resolved.
    paths: dict[str, str]  # Plain, by key. The erased are among them.
    scopes: set[str]
    witnesses: list[str]
    why_unavailable: str | None


class Listing:
    """The latest scan. The source is scanned again when a key names a file that it lacks."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._source = settings, settings.path()
        self._scanning = threading.Lock()
        self._refused_until: dict[str, float] = {}
        self._users: set[str] = set()  # As the last scan of a mounted source found them.
        self._scanned = self._scan()

    def file(self, key: str) -> Parts:
        """Find a user's database as it is now. Nothing is opened."""
        root = self._root()
        try:
            file = self._listed(key) if is_key(key) else None
            if not file or self._is_erased(key, file):
                raise NotFoundError(f"no user {key!r}")
        except (NotFoundError, FileError):
            self.require_available()  # A 404 would tell the caller that the person has gone.
            raise
        finally:
            if self._root() != root:  # The old folder may have been half deleted as we looked.
                raise LockedError(key, "the source was switched to another folder")
        return file

    def make_room(self, key: str) -> Parts:
        """Say where a key's file is or belongs, and make its folders."""
        self.require_available()
        path = self._place_of(key)
        file = parts_of(path, is_backup=True) or Parts(path)
        if self._is_erased(key, file):
            raise ConflictError(f"{key!r} is erased; `amicus user erase --undo` takes that back")
        if file.path != path:
            raise ConflictError(f"{key!r} is there as a packed backup")
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            raise InvalidInputError(f"{key!r} leads through a file") from None
        except OSError as error:
            raise FileError(path, f"cannot be made: {str(error.strerror).lower()}") from error
        self._scanned.paths[key] = path  # Or each new person would cost a scan.
        return file

    def require_available(self) -> None:
        if cause := self.why_unavailable():
            raise UnavailableError(cause)

    def why_unavailable(self) -> str | None:
        """Say why a run would refuse the source, if it would."""
        with self._scanning:
            last = self._scanned
            is_old = time.monotonic() > last.at + _TRUSTED_SECONDS or last.why_unavailable
            if is_old or last.root != self._root() or not all(map(os.path.lexists, last.witnesses)):
                try:
                    self._scanned = self._scan()
                except FileError:
                    return "the source cannot be listed"
            return self._scanned.why_unavailable

    def _listed(self, key: str) -> Parts | None:
        root = self._root()
        name = f"{root}/{key}" if os.path.isdir(root) else plain_name(root)  # noqa: PTH112
        if "\\" in key:  # Its name may not be UTF-8, and then the key is not its path.
            name = self._scanned.paths.get(key, name)
        if not (file := parts_of(name, is_backup=not self._settings.write_back)):
            return None
        if not self._has(key, file):
            with self._scanning:
                if not self._has(key, file) and self._refused_until.get(name, 0) < time.monotonic():
                    self._scanned = self._scan()
                    if not self._has(key, file):
                        self._refused_until[name] = time.monotonic() + _TRUSTED_SECONDS
        return file if self._has(key, file) else None

    def _place_of(self, key: str) -> str:
        root = self._root()
        if not os.path.isdir(root):  # noqa: PTH112
            if key not in self._scanned.paths:
                raise InvalidInputError("the source is a single file, so no other can be made")
            return root
        path = f"{root}/{key}"
        is_ours = home.root().is_relative_to(root) and Path(path).is_relative_to(home.root())
        if is_ours or not (key.isprintable() and would_list(key, self._settings.exclude)):
            raise InvalidInputError(
                f"a run would not list {key!r}: a key is a path within the source that ends in .db,"
                " .sqlite or .sqlite3, is in no folder whose name starts with a dot, and is not"
                " excluded or named like a system's file or folder, or a sync tool's conflict copy"
            )
        if len(key.encode()) > _KEY_BYTES:
            raise InvalidInputError(f"a new key may have at most {_KEY_BYTES} bytes")
        if any(map(is_part_of_a_database, key.split("/")[:-1])):  # It would be in that one's way.
            raise InvalidInputError(f"{key!r} has a folder that is named like a database")
        if os.path.realpath(path) != path:
            raise InvalidInputError(f"{key!r} leads through a link")
        return path

    def _is_erased(self, key: str, file: Parts) -> bool:
        return erasures.is_erased(self._scanned.scopes, key, file, erasures.current())

    def _has(self, key: str, file: Parts) -> bool:
        return self._scanned.paths.get(key) == plain_name(file.path)

    def _root(self) -> str:
        return os.path.realpath(self._source)

    def _scan(self) -> _Scanned:
        root, found = self._root(), scan(self._settings)
        files = found.files | found.erased
        manifest = Warehouse(folder_of(self._settings)).manifest
        before = {key for key, file in manifest.items() if file.was_user} or self._users
        left = {k for k in files if k not in manifest or manifest[k].status != "other_database"}
        cause = why_unmounted(len(before), len(before - left), len(left))
        if not (cause or files or self._settings.write_back):
            cause = "the source holds no backup"
        self._users = self._users if cause else left
        paths = [file.path for file in files.values()]
        return _Scanned(
            at=time.monotonic(),
            root=root,
            paths={key: plain_name(file.path) for key, file in files.items()},
            scopes=scopes_of(self._settings),
            witnesses=paths[:: len(paths) // _WITNESSES + 1],
            why_unavailable=cause,
        )
