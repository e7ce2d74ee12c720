"""One source's tables on Parquet, its manifest, and the ledger that says which tables are current.

Changes to the users are numbered. The manifest has the number at which each user last changed,
and the ledger the number at which each table was built. So a table's outdated rows are those of
the users with a later number. New tables wait in `work/` until `commit`.
"""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import polars as pl
from more_itertools import constrained_batches, padded

from amicus import limits
from amicus.engine.builtin import builtin
from amicus.engine.columns import require_declared
from amicus.engine.runner import Frames
from amicus.engine.tables import tables_of
from amicus.errors import AmicusError, writing_to
from amicus.fleet.logs import log
from amicus.warehouse import lock, parquet
from amicus.warehouse.manifest import COLUMNS, Entry, Manifest, Summary, columns_of, entry_of
from amicus.warehouse.parquet import Parquet

_User = TypeVar("_User")

MANIFEST, LEDGER, TOTALS = "manifest", "ledger", "fleet_totals"

# Of extracted rows, in one batch of users. It bounds memory, however many or large they are.
BATCH_BYTES = min(16 * 2**20, limits.EXTRACT_BYTES_PER_FILE // 8)
_BYTES_PER_USER = 2_000  # Of their results, whatever they have read.


@dataclass
class Ledger:
    number: int = 0
    # The latest extraction.
    source: str = ""
    run: str = ""
    read_at: int = 0  # When it began, in epoch seconds by the real clock.
    read_with: str = ""  # A digest of the code and the settings that decide what is read.
    users_before: int = 0
    passed_over: int = 0
    # What the tables at `number` are computed for.
    as_of: int = 0
    version: str = ""
    tables: dict[str, tuple[int, str]] = field(default_factory=dict)  # Number, and checksum.

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self.as_of, UTC)


class Warehouse:
    """Change it only under its folder's lock. A dry run never commits."""

    def __init__(self, folder: Path, *, run: str = "", dry_run: bool = False) -> None:
        self.folder, self.tables, self.work = folder, folder / "warehouse", folder / lock.WORK
        self.run = run  # The Dagster run that has opened it, if one has.
        self.dry_run = dry_run
        self.gone: list[str] = []  # Users whom an extraction has just removed. No file keeps them.
        self.built: list[str] = []  # Tables whose rows were computed since it was opened.
        self._files: dict[str, Parquet | None] = {}
        stored = parquet.verified(self.path(LEDGER))
        found = json.loads(stored.scan().collect().item()) if stored else {}
        self.ledger = Ledger(**{f.name: found[f.name] for f in fields(Ledger) if f.name in found})

    def path(self, name: str) -> Path:
        """What is no asset lies outside the folder that analysts query."""
        return (self.folder if name in (MANIFEST, LEDGER) else self.tables) / f"{name}.parquet"

    def has(self, name: str) -> bool:
        """Whether the table is there and undamaged, current or not."""
        if name not in self._files:
            path = self.path(name)
            self._files[name] = parquet.verified(path)
            if not self._files[name] and path.exists() and name in self.ledger.tables:
                log.warning("%s is damaged, or was changed by another program", path)
        return self._files[name] is not None

    def scan(self, name: str) -> pl.LazyFrame:
        if not (self.has(name) and (file := self._files[name])):
            raise AmicusError(f"{self.path(name)} is missing or damaged; a run builds it again")
        return file.scan()

    def built_at(self, name: str) -> int:
        """Return the number at which the table was built, or 0 if it is not the ledger's."""
        number, checksum = self.ledger.tables.get(name, (0, ""))
        file = self._files[name] if self.has(name) else None
        return number if file and file.checksum == checksum else 0

    def is_current(self, name: str) -> bool:
        return 0 < self.built_at(name) == self.ledger.number

    @cached_property
    def manifest(self) -> Manifest:
        """Changes to it last once it is stored. If it is lost, only its users' keys are known."""
        if self.has(MANIFEST):
            rows = self.scan(MANIFEST).collect().iter_rows(named=True)
            return {row["user_key"]: entry_of(row) for row in rows}
        keys = self.scan("user_files").collect()["user_key"] if self.has("user_files") else ()
        return {key: Entry(key, was_user=True) for key in keys}

    def store_manifest(self) -> None:
        self.store(MANIFEST, pl.LazyFrame(columns_of(self.manifest), COLUMNS))

    def summary(self) -> Summary:
        return Summary(self.manifest, self.ledger.users_before)

    def users(self) -> list[Entry]:
        """Those who have rows here, in order."""
        return [entry for entry in self.manifest.values() if entry.status == "user"]

    def rows_of(self, names: Iterable[str], users: Sequence[Entry]) -> Frames:
        """Read some users' rows. They are in order. A table that is not by user comes whole."""
        keys, key = _keys(users), pl.col("user_key")
        near = key.is_between(pl.lit(keys.first()), pl.lit(keys.last()))  # Skips row groups.
        frames = {}
        for name in names:
            if "user_key" in (rows := self.scan(name)).collect_schema():
                rows = rows.filter(near, key.is_in(keys.implode()))
            frames[name] = rows.collect()
        return frames

    def replace_rows(self, kept: Iterable[Entry], batches: Iterable[Frames]) -> None:
        """Make each table that `batches` have the stored rows of the `kept` users, and theirs."""
        keys, parts = _keys(kept), defaultdict(list)
        for frames in batches:
            for name, rows in frames.items():
                if "user_key" in rows.columns:
                    parts[name].append(self._set_aside(rows))
                else:
                    parts[name] = [rows.lazy()]
        for name in parts:
            self._merge(name, keys, pl.concat(parts[name]))
            self.built.append(name)

    def _set_aside(self, rows: pl.DataFrame) -> pl.LazyFrame:
        """Keep one batch's rows on disk, in order. A scan would hold each batch's file open."""
        file = parquet.write(rows.lazy().sort("user_key", maintain_order=True), self.work)
        return pl.defer(lambda: file.scan().collect(), schema=rows.schema)

    def _merge(self, name: str, kept: pl.Series, rows: pl.LazyFrame) -> None:
        """A table in which no row moves is not written."""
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

    def store(self, name: str, rows: pl.LazyFrame, built_at: int | None = None) -> None:
        file = self._files[name] = parquet.write(rows, self.work)
        if name != TOTALS:  # It is a record, which no extraction outdates.
            number = self.ledger.number if built_at is None else built_at
            self.ledger.tables[name] = number, file.checksum

    def mark_current(self, names: Iterable[str]) -> None:
        for name in names:
            self.ledger.tables[name] = self.ledger.number, self.ledger.tables[name][1]

    def names(self) -> list[str]:
        """List the tables on disk that may hold people's rows, those that were edited too."""
        ours = {MANIFEST, *self.ledger.tables, *tables_of(builtin())}
        paths = filter(Path.is_file, (*self.tables.glob("*.parquet"), self.path(MANIFEST)))
        return sorted({p.stem for p in paths if p.stem in ours or parquet.is_ours(p)} - {TOTALS})

    def keep_only(self, names: Collection[str]) -> None:
        """Delete the tables that the pipeline no longer has."""
        for name in {*self.names(), *self.ledger.tables} - {*names, MANIFEST}:
            self.ledger.tables.pop(name, None)
            if not self.dry_run:
                self.path(name).unlink(missing_ok=True)

    def commit(self) -> None:
        """Put the new tables in place, each in one step, and then the ledger."""
        if self.dry_run:
            return
        new = {name: f for name, f in self._files.items() if f and f.path != self.path(name)}
        ledger = pl.LazyFrame({"json": [json.dumps(asdict(self.ledger))]})
        new[LEDGER] = parquet.write(ledger, self.work)
        with writing_to(self.folder):
            for file in new.values():
                with file.path.open("r+b") as opened:
                    os.fsync(opened.fileno())
            for name, file in new.items():
                self._files[name] = file._replace(path=file.path.replace(self.path(name)))


def in_batches(users: Iterable[_User], size: Callable[[_User], int]) -> Iterator[tuple[_User, ...]]:
    """Give at least one batch, since a table of no users still needs its columns."""
    batches = constrained_batches(
        users, BATCH_BYTES, get_len=lambda user: size(user) + _BYTES_PER_USER, strict=False
    )
    return padded(batches, fillvalue=(), n=1)


def _keys(users: Iterable[Entry]) -> pl.Series:
    return pl.Series([user.user_key for user in users], dtype=pl.String)


def _are_same(one: pl.LazyFrame, other: pl.LazyFrame) -> bool:
    """Compare rows and their order by a digest, which needs no memory."""
    if one.collect_schema() != other.collect_schema():
        return False
    digest = pl.len(), pl.struct(pl.all()).hash().sum().alias("digest")
    first, second = pl.collect_all(t.with_row_index("#").select(digest) for t in (one, other))
    return first.equals(second)
