"""A person's profile and usage, for a request. Their file is open only while it is answered."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

from amicus import catalog
from amicus.api.listing import Listing
from amicus.api.queues import Turns
from amicus.engine import builtin
from amicus.profile import cache
from amicus.settings import Settings
from amicus.sqlite.connection import Connection
from amicus.sqlite.reading import read_file
from amicus.store import documents
from amicus.store.database import Database
from amicus.store.reader import Profile, ProfileReader, result_of
from amicus.store.usage import UsageStore
from amicus.userfile import copies
from amicus.userfile.parts import Parts

_Result = TypeVar("_Result")


class _Remembered(NamedTuple):
    made_from: tuple[object, ...]
    profile: Profile
    valid_until: int


class Answers:
    def __init__(self, settings: Settings) -> None:
        self.listing = Listing(settings)
        self._settings, self._pipeline = settings, builtin.load(settings)
        self._turns = Turns()
        self._remembered: dict[str, _Remembered] = {}  # By key: what could not be stored.

    def profile(self, key: str, *, force: bool = False) -> dict[str, Any]:
        file, settings = self.listing.file(key), replace(self._settings, force=force)
        work = self._generated if settings.write_back else partial(self._unstored, key)
        return documents.of_profile(self._turns.take(file.path, partial(work, file, settings)))

    def usage(self, key: str) -> dict[str, Any]:
        def read(connection: Connection) -> dict[str, Any]:
            with connection.read():
                connection.require_user_file()
                usage = UsageStore(connection, self._settings)
                return documents.of_usage(usage, self._settings.time())

        file = self.listing.file(key)
        return self._turns.take(file.path, partial(self._read, file, read))

    def _generated(self, file: Parts, settings: Settings, wait: float) -> Profile:
        def stored(connection: Connection) -> Profile | None:
            return ProfileReader(connection, self._pipeline, settings).hit(settings.time())

        # Closing a writable connection takes an exclusive lock, which a hit does without.
        if not settings.force and (hit := self._read(file, stored, wait)):
            return hit
        with Database(
            Connection.to_user_file(file.path, timeout=wait), self._pipeline, settings
        ) as db:
            return db.profile.generate(settings.force, settings.as_of)

    def _unstored(self, key: str, file: Parts, settings: Settings, wait: float) -> Profile:
        def compute(connection: Connection) -> tuple[Profile, int]:
            update = ProfileReader(connection, self._pipeline, settings).compute(settings, as_of)
            profile = result_of(update, as_of, "the source is read without write-back")
            return profile, stamp.valid_until if (stamp := cache.stamp_of(update.after)) else 0

        # An opt-out is a write to the file, which its fingerprint shows.
        as_of, fingerprint = settings.time(), file.fingerprint
        made_from = fingerprint, catalog.load(settings.scripture_db)
        known = self._remembered.get(key)
        is_same = known and fingerprint and known.made_from == made_from and not settings.force
        if not (known and is_same and as_of.timestamp() < known.valid_until):
            known = self._remembered[key] = _Remembered(made_from, *self._read(file, compute, wait))
        return known.profile

    def _read(self, file: Parts, read: Callable[[Connection], _Result], wait: float) -> _Result:
        if self._settings.write_back:
            return read_file(file.path, read, timeout=wait)
        with copies.opened_copy(file, wait) as connection:
            return read(connection)
