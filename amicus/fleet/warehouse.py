"""The tables that cover the whole fleet, kept as Parquet for analysts. A run replaces only the
rows of the users that it refreshed."""

import logging
from collections.abc import Collection, Iterable
from pathlib import Path

import polars as pl

from amicus.engine import parquet
from amicus.errors import FileError

log = logging.getLogger(__name__)

TABLES = (
    "profile_signals",
    "monthly_usage",
    "study_activity_monthly",
    "chat_topics",
    "rejected_rows",
    "unknown_ids",
)


class Warehouse:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tables = {name: table for name in TABLES if (table := self._read(name)) is not None}

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self._tables[name]

    @property
    def is_whole(self) -> bool:
        return len(self._tables) == len(TABLES)

    def path(self, name: str) -> Path:
        return self._folder / f"{name}.parquet"

    def merge(
        self, name: str, fresh: Iterable[pl.DataFrame], keep: Collection[str], *, save: bool
    ) -> None:
        """The table becomes `fresh`, and its old rows for the users in `keep`."""
        parts = list(fresh)
        old = self._tables.get(name)
        if old is not None and old.schema == parts[0].schema:
            kept = pl.DataFrame({"user_key": list(keep)}, {"user_key": pl.String})
            parts.append(old.join(kept, on="user_key", how="semi", maintain_order="left"))
            if parts[-1].height == old.height and not any(part.height for part in parts[:-1]):
                return
        self._tables[name] = pl.concat(parts).sort("user_key", maintain_order=True)
        if save:
            parquet.write(self._tables[name], self.path(name), durable=True)

    def _read(self, name: str) -> pl.DataFrame | None:
        try:
            return parquet.read(self.path(name)) if self.path(name).exists() else None
        except FileError as error:
            log.warning("%s; it will be built again", error)
            return None
