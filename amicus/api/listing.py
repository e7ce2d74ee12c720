"""Turning a request's key into a file that a run would list, without a scan for each request."""

import os
import threading
import time

from amicus.admin import warehouses
from amicus.admin.people import is_key, path_of
from amicus.errors import NotFoundError
from amicus.fleet.other_warehouses import folder_of
from amicus.fleet.scan import scan
from amicus.settings import Settings
from amicus.warehouse import erasures

_REFUSAL_SECONDS = 10  # For which a file that a scan has passed over causes no further scan.


class Listing:
    """The latest scan. The source is scanned again when a key names a file that it lacks."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._source = settings, settings.path()
        self._scanning = threading.Lock()
        self._refused_until: dict[str, float] = {}
        folder_of(settings)  # If the source was moved, this brings its erasures along.
        self._scan()

    def path(self, key: str) -> str:
        """Return the path of a user's file. Nothing is opened."""
        path = self._listed_path(key) if is_key(key) else None
        if not path or not erasures.current().isdisjoint(
            erasures.marks_of(self._scopes, key, path)
        ):
            raise NotFoundError(f"no user {key!r}")
        return path

    def can_be_listed(self) -> bool:
        try:
            if not self._source.is_file():
                os.scandir(self._source).close()
        except OSError:
            return False
        return True

    def _listed_path(self, key: str) -> str | None:
        path = path_of(self._source, key)
        if "\\" in key and not os.path.exists(path):  # noqa: PTH110
            path = self._paths.get(key, path)  # Its name is not UTF-8, so the key is not its path.
        if not os.path.isfile(path):  # noqa: PTH113
            return None
        if not self._has(key, path):
            with self._scanning:
                if not self._has(key, path) and self._refused_until.get(key, 0) < time.monotonic():
                    self._scan()
                    if not self._has(key, path):
                        self._refused_until[key] = time.monotonic() + _REFUSAL_SECONDS
        return path if self._has(key, path) else None

    def _has(self, key: str, path: str) -> bool:
        return self._paths.get(key) == path

    def _scan(self) -> None:
        found = scan(self._settings)
        scopes = erasures.scopes_of(self._source, self._settings.warehouse)
        self._scopes = {*scopes, *warehouses.names_for(self._source)}
        self._paths = {key: file.path for key, file in found.files.items()} | found.erased
