"""Turning a request's key into a file that a run would list, without a scan for each request."""

import os
import threading
import time
from typing import NamedTuple

from amicus.errors import FileError, NotFoundError
from amicus.fleet.scan import is_key, scan, why_unmounted
from amicus.settings import Settings
from amicus.userfile.parts import Parts, parts_of, plain_name
from amicus.warehouse import erasures
from amicus.warehouse.locating import folder_of, scopes_of
from amicus.warehouse.store import Warehouse

_TRUSTED_SECONDS = 10  # For which a scan's verdict on the source, or on a key, causes no other.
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
        file = self._listed(key) if is_key(key) else None
        if not file or erasures.is_erased(self._scanned.scopes, key, file, erasures.current()):
            raise NotFoundError(f"no user {key!r}")
        return file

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
