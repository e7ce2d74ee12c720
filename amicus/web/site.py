"""The open file that the page shows, as each request finds it."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from flask import Flask, current_app

from amicus import Database, FileError, catalog, times
from amicus.profile.words import Names
from amicus.settings import Settings
from amicus.sqlite.schema import first_migration
from amicus.store.database import connected, opened
from amicus.text import printable
from amicus.userfile.stored import text_as_bytes


class Site:
    def __init__(self, db: Database, path: Path, settings: Settings, created: str = "") -> None:
        """`created` tells the file from another person's that later gets its path."""
        self.db = db
        self.path = path
        self.settings = settings
        self.names = Names(catalog.load(settings.scripture_db))
        self.as_of = times.parse(settings.as_of) if settings.as_of else None
        self.name = printable(path.name)
        # Tells apart the files that one port serves over time, without naming them.
        self.key = hashlib.sha256(os.fsencode(f"{path.resolve()}\0{created}")).hexdigest()[:32]
        self.run_id = uuid4().hex
        self._opened = path.stat()

    def now(self) -> datetime:
        return times.resolve(self.as_of)

    def require_same_file(self) -> None:
        """SQLite would go on writing to a file that was deleted, and the writes would be lost."""
        if not (self.path.exists() and os.path.samestat(self._opened, self.path.stat())):
            raise FileError(self.path, "was moved, deleted or replaced; start amicus ui again")

    def attach(self, app: Flask) -> None:
        app.extensions["amicus"] = self


@contextmanager
def opened_site(path: Path, settings: Settings, timeout: float) -> Iterator[Site]:
    with connected(path, settings, timeout=timeout) as connection, connection.read() as con:
        tables = connection.require_user_file()
        with text_as_bytes(con):
            created = first_migration(con, tables)
    with opened(path, settings, timeout=timeout) as db:
        yield Site(db, path, settings, created)


def current() -> Site:
    site: Site = current_app.extensions["amicus"]
    return site
