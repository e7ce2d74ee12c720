"""A warehouse's tables on Parquet: which are current, and how their rows are replaced.

Each change to the users increments the warehouse's revision. The manifest has the revision in
which each user last changed, and the metadata the one at which each table was built. So a table's
outdated rows are those of the users with a later one. New tables wait in `work/` until `commit`.
"""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import polars as pl
from more_itertools import constrained_batches, consume, padded

from amicus import limits
from amicus.engine.builtin import builtin
from amicus.engine.columns import require_declared
from amicus.engine.runner import Frames
from amicus.engine.tables import tables_of
from amicus.errors import AmicusError, writing_to
from amicus.warehouse import lock, metadata, older, parquet
from amicus.warehouse.parquet import Parquet

log = logging.getLogger(__name__)

_User = TypeVar("_User")

TOTALS = "fleet_totals"
# These are no assets, and lie outside the folder that analysts query.
MANIFEST, VISITS, SNAPSHOTS = BOOKKEEPING = "manifest", "last_run", "file_snapshots"

# Of extracted rows, in one batch of users. It bounds memory, however many or large they are.
BATCH_BYTES = min(16 * 2**20, limits.EXTRACT_BYTES_PER_FILE // 8)
_BYTES_PER_USER = 2_000  # Of their results, whatever they have read.
THREADS = 3  # Tables that are built or merged at once. A small one keeps only one core busy.


class StoredTables:
    """Change them only under the folder's lock. A dry run never commits."""

    def __init__(self, folder: Path, *, dry_run: bool = False) -> None:
        self.folder, self.tables, self.work = folder, folder / "warehouse", folder / lock.WORK
        self.dry_run = dry_run
        self.metadata = metadata.read(folder) or older.metadata_in(folder)
        self._files: dict[str, Parquet | None] = {}
        self._dropped: set[str] = set()
        self._committed = self.metadata.revision

    def path(self, name: str) -> Path:
        return (self.folder if name in BOOKKEEPING else self.tables) / f"{name}.parquet"

    def names(self) -> list[str]:
        """List the tables on disk that may hold people's rows, those that were edited too."""
        ours = {*BOOKKEEPING, *self.metadata.tables, *tables_of(builtin()), *older.RETIRED_TABLES}
        paths = filter(Path.is_file, (*self.tables.glob("*.parquet"), *map(self.path, BOOKKEEPING)))
        found = {path.stem for path in paths if path.stem in ours or parquet.is_ours(path)}
        return sorted(found - {TOTALS} - self._dropped)

    def has(self, name: str) -> bool:
        """Whether the table is there and undamaged, current or not."""
        if name not in self._files:
            path = self.path(name)
            self._files[name] = parquet.verified(path)
            if not self._files[name] and path.exists() and name in self.metadata.tables:
                log.warning("%s is damaged, or was changed by another program", path)
        return self._files[name] is not None

    def file(self, name: str) -> Parquet:
        if not (self.has(name) and (file := self._files[name])):
            raise AmicusError(f"{self.path(name)} is missing or damaged; a run builds it again")
        return file

    def scan(self, name: str) -> pl.LazyFrame:
        return self.file(name).scan()

    def built_at(self, name: str) -> int:
        """Return the table's revision. Zero, which is before any, if the metadata has another."""
        revision, checksum = self.metadata.tables.get(name, (0, ""))
        return revision if self.has(name) and self.file(name).checksum == checksum else 0

    def is_current(self, name: str) -> bool:
        return 0 < self.built_at(name) == self.metadata.revision

    def as_committed(self) -> set[str]:
        """List the tables that were current at the last commit, and are not replaced since.

        No file is read. A damaged table may be listed, and `built_at` still finds it out.
        """
        tables = self.metadata.tables.items()
        were_current = {name for name, (revision, _) in tables if revision >= self._committed > 0}
        return were_current - self._uncommitted().keys()

    def rows_of(self, names: Iterable[str], keys: Sequence[str]) -> Frames:
        """Read some users' rows. The keys are in order. A table that is not by user comes whole."""
        wanted, key = _series(keys), pl.col("user_key")
        near = key.is_between(pl.lit(wanted.first()), pl.lit(wanted.last()))  # Skips row groups.
        frames = {}
        for name in names:
            if "user_key" in (rows := self.scan(name)).collect_schema():
                rows = rows.filter(near, key.is_in(wanted.implode()))
            frames[name] = rows.collect()
        return frames

    def replace_rows(self, kept: Iterable[str], batches: Iterable[Frames]) -> list[str]:
        """Make each table that `batches` have the stored rows of the `kept` users, and theirs.

        The batches come in the order of their keys. Returns the names of the tables.
        """
        parts = defaultdict[str, list[pl.LazyFrame]](list)
        for frames in batches:
            for name, rows in frames.items():
                if "user_key" not in rows.columns:
                    parts[name] = [rows.lazy()]
                    continue
                rows = rows.sort("user_key", maintain_order=True)
                parts[name].append(self._set_aside(rows) if parts[name] else rows.lazy())
        keys = _series(kept)
        with ThreadPoolExecutor(THREADS) as threads:
            consume(threads.map(lambda name: self._merge(name, keys, parts[name]), parts))
        return list(parts)

    def remove_rows(self, keys: Collection[str], but: Collection[str] = BOOKKEEPING) -> bool:
        """Remove some users from every table, and say whether any had rows.

        A damaged table goes whole, and a run builds it again.
        """
        is_theirs, found = pl.col("user_key").is_in(_series(keys).implode()), False
        for name in {*self.names(), *filter(self.has, self.metadata.tables)} - {*but}:
            if not self.has(name):
                self.drop(name)
                found = True
                continue
            is_by_user = "user_key" in (rows := self.scan(name)).collect_schema()
            if is_by_user and rows.select(is_theirs.any()).collect().item():
                self.store(name, rows.filter(~is_theirs), self.built_at(name))
                found = True
        return found

    def store(self, name: str, rows: pl.LazyFrame, built_at: int | None = None) -> None:
        file = self._files[name] = parquet.write(rows, self.work, name)
        self._dropped.discard(name)
        if name != TOTALS:  # It is a record, which no extraction outdates.
            revision = self.metadata.revision if built_at is None else built_at
            self.metadata.tables[name] = revision, file.checksum

    def mark_current(self, names: Iterable[str]) -> None:
        for name in names:
            self.metadata.tables[name] = self.metadata.revision, self.metadata.tables[name][1]

    def drop(self, name: str) -> None:
        self.metadata.tables.pop(name, None)
        self._files[name] = None
        self._dropped.add(name)

    def keep_only(self, names: Collection[str]) -> None:
        """Drop the tables that the pipeline no longer has."""
        for name in {*self.names(), *self.metadata.tables} - {*names, *BOOKKEEPING}:
            self.drop(name)

    def commit(self) -> None:
        """Put the new tables in place, each in one step, and then the metadata."""
        self._committed = self.metadata.revision
        if self.dry_run:
            return
        new = self._uncommitted()
        with writing_to(self.folder):
            written = metadata.write(self.metadata, self.work)
            for path in (*(file.path for file in new.values()), written):
                with path.open("r+b") as opened:
                    os.fsync(opened.fileno())
            for name in self._dropped:
                self.path(name).unlink(missing_ok=True)
            for name, file in new.items():
                self._files[name] = file._replace(path=file.path.replace(self.path(name)))
            is_first = not (self.folder / metadata.FILE).exists()
            written.replace(self.folder / metadata.FILE)
            if is_first:
                older.remove_leftovers(self.folder, map(self.path, (*self.names(), TOTALS)))

    def _uncommitted(self) -> dict[str, Parquet]:
        return {name: f for name, f in self._files.items() if f and f.path != self.path(name)}

    def _set_aside(self, rows: pl.DataFrame) -> pl.LazyFrame:
        """Keep one batch's rows on disk. A scan would hold each batch's file open."""
        file = parquet.write(rows.lazy(), self.work)
        return pl.defer(lambda: file.scan().collect(), schema=rows.schema)

    def _merge(self, name: str, kept: pl.Series, parts: list[pl.LazyFrame]) -> None:
        """A table in which no row moves is not written."""
        rows = pl.concat(parts)
        require_declared(name, rows.collect_schema())
        if self.built_at(name):
            old = self.scan(name)
            is_mixed = "user_key" in old.collect_schema() and not kept.is_empty()
            is_kept = pl.col("user_key").is_in(kept.implode()) if is_mixed else pl.lit(False)
            if _are_same(old.filter(~is_kept), rows):
                self.mark_current([name])
                return
            if is_mixed:
                rows = old.filter(is_kept).merge_sorted(rows, "user_key")
        self.store(name, rows)


def in_batches(users: Iterable[_User], size: Callable[[_User], int]) -> Iterator[tuple[_User, ...]]:
    """Give at least one batch, since a table of no users still needs its columns."""
    batches = constrained_batches(
        users, BATCH_BYTES, get_len=lambda user: size(user) + _BYTES_PER_USER, strict=False
    )
    return padded(batches, fillvalue=(), n=1)


def _series(keys: Iterable[str]) -> pl.Series:
    return pl.Series(list(keys), dtype=pl.String)


def _are_same(one: pl.LazyFrame, other: pl.LazyFrame) -> bool:
    """Compare rows and their order by a digest, which needs no memory."""
    if one.collect_schema() != other.collect_schema():
        return False
    digest = pl.len(), pl.struct(pl.all()).hash().sum().alias("digest")
    first, second = pl.collect_all(t.with_row_index("#").select(digest) for t in (one, other))
    return first.equals(second)
