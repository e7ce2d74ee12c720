"""Publishing a run's results to its files, and doing again those that changed meanwhile."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from amicus.engine import single
from amicus.engine.raw import raw_tables
from amicus.engine.steps import Context, Mapper
from amicus.engine.tables import Tables
from amicus.engine.updates import updates
from amicus.errors import FileError
from amicus.fleet.batches import Failed, Published, Stale, extract_batch, in_batches, publish_batch
from amicus.fleet.manifest import Entry
from amicus.fleet.report import Report
from amicus.profile.cache import recipe
from amicus.sqlite import on_disk
from amicus.sqlite.connection import Connection
from amicus.userfile.publish import Update
from amicus.userfile.request import Request

_REDONE_TOGETHER = 500


class WriteBack:
    def __init__(
        self,
        paths: dict[str, str],
        request: Request,
        mapper: Mapper,
        report: Report,
        progress: Callable[[str, int, int], None],
    ) -> None:
        self._paths = paths
        self._request = request
        self._map = mapper
        self._report = report
        self._progress = progress
        self._recipe = recipe(request.catalog)

    def preview(self, shards: list[Tables]) -> None:
        for update in self._updates(shards):
            if update.writes_anything and (cause := _why_unwritable(self._paths[update.user_key])):
                self._report.unwritable[update.user_key] = cause
            else:
                self._record(update)

    def publish(self, shards: list[Tables]) -> dict[str, Entry]:
        """Returns manifest entries for the files that agree with this run's tables.

        A file that is done again gets none, so the next run brings its warehouse rows up to date.
        """
        settled, stale = {}, []
        total = sum(shard.shapes["user_files"][0] for shard in shards)
        for done, (update, outcome) in enumerate(self._attempt(shards, total), start=1):
            self._progress("Writing", done, total)
            if isinstance(outcome, Stale):
                stale.append(update.user_key)
            elif not isinstance(outcome, Failed):
                settled[update.user_key] = self._entry(update, outcome.fingerprint)
        for at in range(0, len(stale), _REDONE_TOGETHER):
            for key in self._redo_together(stale[at : at + _REDONE_TOGETHER]):
                self._redo_alone(key)
        return settled

    def _attempt(
        self, shards: list[Tables], total: int
    ) -> Iterator[tuple[Update, Published | Stale | Failed]]:
        """Each update with its outcome. A file that needs no write is not opened again."""
        pending: dict[str, Update] = {}
        needless: list[Update] = []

        def needed() -> Iterator[tuple[str, Update]]:
            for update in self._updates(shards):
                if update.writes_anything:
                    pending[update.user_key] = update
                    yield self._paths[update.user_key], update
                else:
                    needless.append(update)

        outcomes = chain.from_iterable(self._map(publish_batch, in_batches(needed(), total)))
        for outcome in outcomes:
            update = pending.pop(outcome.user_key)
            if isinstance(outcome, Failed):
                self._report.unwritable[outcome.user_key] = outcome.cause
            elif isinstance(outcome, Published):
                self._record(update)
            yield update, outcome
        for update in needless:
            yield update, Published(update.user_key, update.fingerprint)

    def _redo_together(self, keys: list[str]) -> list[str]:
        """Returns those that changed yet again."""
        paths = [(key, self._paths[key]) for key in keys]
        files = []
        for file in chain.from_iterable(self._map(extract_batch, in_batches(paths, len(paths)))):
            if isinstance(file, Failed):
                self._report.unwritable[file.user_key] = file.cause
            else:
                files.append(file)
        tables = Tables(raw_tables(files, self._request), Context(self._request))
        outcomes = self._attempt([tables], len(files))
        return [outcome.user_key for _, outcome in outcomes if isinstance(outcome, Stale)]

    def _redo_alone(self, key: str) -> None:
        try:
            with Connection(self._paths[key]) as connection:
                self._record(single.refresh(connection, self._request)._replace(user_key=key))
        except FileError as error:
            self._report.unwritable[key] = error.cause

    def _updates(self, shards: Iterable[Tables]) -> Iterator[Update]:
        return chain.from_iterable(updates(shard, self._request) for shard in shards)

    def _record(self, update: Update) -> None:
        if update.writes_profile:
            self._report.profiles_written.add(update.user_key)
        if update.writes_months:
            self._report.months_written.add(update.user_key)

    def _entry(self, update: Update, fingerprint: str | None) -> Entry:
        now = int(self._request.as_of.timestamp())
        app_compat = update.after.settings.app_compat
        return Entry(fingerprint, update.digest, self._recipe, app_compat, now, update.valid_until)


def _why_unwritable(path: str) -> str | None:
    try:
        return on_disk.check(path, may_create=False)
    except FileError as error:
        return error.cause
