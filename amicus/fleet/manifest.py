"""What the last complete run knew of each file, which lets the next one leave it unopened."""

import logging
from pathlib import Path
from typing import NamedTuple

import polars as pl

from amicus.engine import parquet
from amicus.errors import FileError
from amicus.userfile.request import Request

log = logging.getLogger(__name__)

# In place of a digest of the content.
OTHER_DATABASE = "other"
UNREADABLE = "unreadable"


class Entry(NamedTuple):
    fingerprint: str | None
    digest: str  # Of the source tables, when the file had that fingerprint.
    # The rest is set only if the file and the warehouse were left up to date.
    recipe: str | None = None
    app_compat: bool | None = None
    valid_from: int | None = None
    valid_until: int | None = None

    def still_holds(self, fingerprint: str | None, recipe: str, request: Request) -> bool:
        """Whether nothing can have changed: the content, our rules, the flags or the clock."""
        if fingerprint is None or fingerprint != self.fingerprint:
            return False
        if self.digest == OTHER_DATABASE:
            return True
        return (
            not request.force
            and self.recipe == recipe
            and request.app_compat in (None, self.app_compat)
            and self.valid_from is not None
            and self.valid_until is not None
            and self.valid_from <= request.as_of.timestamp() < self.valid_until
        )

    def unsettled(self) -> "Entry":
        return Entry(self.fingerprint, self.digest)


_TYPES = (pl.String, pl.String, pl.String, pl.String, pl.Boolean, pl.Int64, pl.Int64)
_SCHEMA = pl.Schema(zip(("user_key", *Entry._fields), _TYPES, strict=True))


def load(path: Path) -> dict[str, Entry]:
    """Without a usable manifest, every file is opened."""
    if not path.exists():
        return {}
    try:
        frame = parquet.read(path)
    except FileError as error:
        log.warning("%s; every file will be opened", error)
        return {}
    if frame.schema != _SCHEMA:  # Another release's.
        return {}
    return {row[0]: Entry._make(row[1:]) for row in frame.iter_rows()}


def save(path: Path, entries: dict[str, Entry]) -> None:
    columns = [list(entries), *zip(*entries.values(), strict=True)] if entries else None
    parquet.write(pl.DataFrame(columns, _SCHEMA, orient="col"), path, durable=True)
