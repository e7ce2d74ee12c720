"""The open file that the page shows, as each request finds it."""

import hashlib
import os
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from flask import Flask, current_app

from amicus import Database, FileError, times
from amicus.catalog import Catalog
from amicus.profile.words import Names
from amicus.text import printable


class Site:
    def __init__(
        self,
        db: Database,
        path: Path,
        catalog: Catalog,
        as_of: datetime | None = None,
        requires_opt_in: bool = False,
    ) -> None:
        self.db = db
        self.path = path
        self.names = Names(catalog)
        self.as_of = as_of
        self.requires_opt_in = requires_opt_in
        self.name = printable(path.name)
        # Tells apart the files that one port serves over time, without naming them.
        self.key = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]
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


def current() -> Site:
    site: Site = current_app.extensions["amicus"]
    return site
