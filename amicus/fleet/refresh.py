"""One run over one source. The Dagster assets and `--dry-run` both drive it, table by table.

It holds the source's lock and starts with no working data. So whatever is asked of it, alone or
in any order, is computed from this run's own extraction, at this run's one `as_of`.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path
from types import TracebackType
from typing import Self

import polars as pl

from amicus import catalog, times
from amicus.engine import checks
from amicus.engine.raw import raw_tables
from amicus.engine.steps import STEPS, Context, Mapper
from amicus.engine.tables import Tables
from amicus.errors import AmicusError
from amicus.fleet import manifest, pool, warehouse
from amicus.fleet.batches import Failed, extract_batch, in_batches
from amicus.fleet.manifest import Entry
from amicus.fleet.plan import plan
from amicus.fleet.report import Report
from amicus.fleet.workspace import Workspace
from amicus.fleet.write_back import WriteBack
from amicus.userfile.extract import Extracted
from amicus.userfile.request import Request

Progress = Callable[[str, int, int], None]  # What, how many are done, out of how many.

_FILES_WORTH_A_POOL = 100
_USERS_PER_SHARD = 2_000
_BYTES_PER_SHARD = 64 * 2**20


@dataclass(frozen=True)
class Options:
    as_of: datetime | None = None
    force: bool = False
    app_compat: bool | None = None
    scripture_db: Path | None = None
    workers: int | None = None
    scheduler: str | None = None
    user: str | None = None
    dry_run: bool = False


class Refresh:
    def __init__(self, source: Path, options: Options, on_wait: Callable[[str], None]) -> None:
        self.source = source
        self.options = options
        self.workspace = Workspace(source)
        self.report = Report()
        self.listeners: list[Progress] = []
        self._on_wait = on_wait
        self._shards: list[Tables] = []
        self._began_reading = False
        self._to_do = {*warehouse.TABLES, "write_back"}

    def __enter__(self) -> Self:
        """Decide what is due, and start extracting it in the background."""
        options = self.options
        books_and_scholars = catalog.load(options.scripture_db)
        with ExitStack() as stack:
            if not options.dry_run:
                stack.enter_context(self.workspace.claimed(self._on_wait))
            # After the lock, so that a run that queued is not dated before the one it waited for.
            as_of = times.resolve(options.as_of)
            self.request = Request(
                as_of, books_and_scholars, options.force, app_compat=options.app_compat
            )
            self._decide()
            self._context = Context(self.request, self._mapper(stack))
            batches = in_batches(self._plan.due.items(), len(self._plan.due))
            self._results = self._context.map(extract_batch, batches)
            self._stack = stack.pop_all()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        tb: TracebackType | None,
    ) -> None:
        self._stack.__exit__(kind, error, tb)

    def build(self, name: str) -> tuple[int, pl.Schema]:
        """Build a table and all that it needs. Returns its row count and columns."""
        shards = self._extracted()
        for shard in shards:
            shard.build(name)
        if name in warehouse.TABLES:
            if name in self._to_do:
                fresh = (shard[name] for shard in shards)
                save = not self.options.dry_run
                self.warehouse.merge(name, fresh, self._plan.left_alone, save=save)
                self._done(name)
            return self.warehouse[name].height, self.warehouse[name].schema
        if name in STEPS and not STEPS[name].inputs:  # Each shard has the same catalog.
            shards = shards[:1]
        return sum(shard.shapes[name][0] for shard in shards), shards[0].shapes[name][1]

    def table(self, name: str) -> pl.DataFrame:
        """The whole fleet's rows of a warehouse table; of any other, this run's users' rows."""
        self.build(name)
        if name in warehouse.TABLES:
            return self.warehouse[name]
        return pl.concat(shard[name] for shard in self._shards)

    def violations(self, check: checks.Check) -> int:
        return sum(check.violations(shard) for shard in self._extracted())

    def write_back(self, *, profile: bool = True, months: bool = True) -> None:
        """Publish what differs, one transaction a file, unless any shard fails a check."""
        request = self.request._replace(profile=profile, months=months)
        for shard in self._extracted():
            checks.enforce(shard, request)
        writer = WriteBack(self._plan.due, request, self._context.map, self.report, self._progress)
        if self.options.dry_run:
            writer.preview(self._shards)
        else:
            self._entries |= writer.publish(self._shards)
        if profile and months:
            self._done("write_back")

    def _decide(self) -> None:
        self.warehouse = warehouse.Warehouse(self.workspace.warehouse)
        known = stored = manifest.load(self.workspace.manifest)
        if not self.warehouse.is_whole:
            known = {key: entry.unsettled() for key, entry in known.items()}
        self._plan = plan(self.source, known, self.request, self.options.user)
        self._entries = dict(self._plan.entries)
        # Until this run is complete, nothing may vouch for a file or a row that it might touch.
        if self._entries != stored and not self.options.dry_run:
            manifest.save(self.workspace.manifest, self._entries)

        report, skipped = self.report, self._plan.left_alone if not self.options.user else set()
        report.opened = len(self._plan.due)
        report.unreadable |= self._plan.unreadable_folders
        report.found = report.opened + len(skipped) + len(report.unreadable)
        report.other_databases = {k for k in skipped if known[k].digest == manifest.OTHER_DATABASE}

    def _mapper(self, stack: ExitStack) -> Mapper:
        if self.options.scheduler:
            return stack.enter_context(pool.dask(self.options.scheduler))
        is_large = len(self._plan.due) >= _FILES_WORTH_A_POOL
        workers = self.options.workers or (pool.default_workers() if is_large else 1)
        return map if workers == 1 else stack.enter_context(pool.processes(workers))

    def _extracted(self) -> list[Tables]:
        if not self._shards:
            # Dagster goes on after a failed step, and only the files not yet read are left.
            if self._began_reading:
                raise AmicusError("an earlier step of this run failed while it read the files")
            self._began_reading = True
            shards = []
            for number, files in enumerate(_in_shards(self._readable_files())):
                folder = None if self.options.dry_run else self.workspace.shard(number)
                shards.append(Tables(raw_tables(files, self.request), self._context, folder))
            self._shards = shards
        return self._shards

    def _readable_files(self) -> Iterator[Extracted]:
        for done, file in enumerate(chain.from_iterable(self._results), start=1):
            self._progress("Reading", done, self.report.opened)
            if not isinstance(file, Failed):
                self._entries[file.user_key] = Entry(file.fingerprint, file.snapshot.digest)
                yield file
            elif file.is_other_database and self.source.is_dir() and not self.options.user:
                self._entries[file.user_key] = Entry(file.fingerprint, manifest.OTHER_DATABASE)
                self.report.other_databases.add(file.user_key)
            else:
                self._entries[file.user_key] = Entry(file.fingerprint, manifest.UNREADABLE)
                self.report.unreadable[file.user_key] = file.cause

    def _progress(self, what: str, done: int, total: int) -> None:
        for listener in self.listeners:
            listener(what, done, total)

    def _done(self, part: str) -> None:
        self._to_do.discard(part)
        changed = self._entries != self._plan.entries
        if not self._to_do and changed and not self.options.dry_run:
            manifest.save(self.workspace.manifest, self._entries)


def _in_shards(files: Iterable[Extracted]) -> Iterator[list[Extracted]]:
    """Bounded in users and bytes. There is always one, so that each table has its columns."""
    shard: list[Extracted] = []
    size = 0
    for file in files:
        if len(shard) >= _USERS_PER_SHARD or size >= _BYTES_PER_SHARD:
            yield shard
            shard, size = [], 0
        shard.append(file)
        size += file.snapshot.size
    yield shard
