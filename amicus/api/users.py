"""The people of a source, for the routes: each call finds a key's file and uses it in its turn.

Whatever touches the disk is done in a thread or a worker, and never in the event loop.
"""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TypeVar

from amicus.api import answers
from amicus.api.answers import ProfileAnswer
from amicus.api.listing import Listing
from amicus.api.metrics import Metrics
from amicus.api.remembered import RememberedProfiles
from amicus.api.served_file import ServedFile
from amicus.api.turns import Turns
from amicus.api.workers import Workers
from amicus.chats.store import ChatStore
from amicus.engine import builtin
from amicus.errors import (
    AmicusError,
    ConflictError,
    FileError,
    LockedError,
    NotAUserDatabaseError,
    NotFoundError,
)
from amicus.settings import Settings
from amicus.sqlite.connection import Connection
from amicus.sqlite.fingerprint import FINE_TICK_NS
from amicus.store.database import Database
from amicus.store.reader import with_current_catalog
from amicus.userfile.parts import Parts

_Result = TypeVar("_Result")

_THREADS = 32  # Far more than the cores, since a thread may be waiting for a disk.


class Users:
    def __init__(self, settings: Settings, workers: Workers) -> None:
        self.settings, self.metrics = settings, Metrics(settings)
        self._listing, self._pipeline = Listing(settings), builtin.load(settings)
        self._workers, self._threads = workers, ThreadPoolExecutor(_THREADS)
        self._turns, self._remembered = Turns(), RememberedProfiles()

    async def profile(self, key: str, *, force: bool = False) -> ProfileAnswer:
        async def use(file: ServedFile) -> ProfileAnswer:
            if force or not (answer := self._remembered.get(file)):
                answer = await self._workers.run(partial(answers.profile, file, force=force))
                self._remembered.put(file, answer)
            self.metrics.count_profile(answer.result)
            return answer

        return await self._visit(key, use)

    async def read_back(self, key: str) -> None:
        """Remember a profile that was just written, so that the next request finds it in memory.

        Our write changed the file's fingerprint, and only a read can vouch for the new one.
        """

        async def use(file: ServedFile) -> None:
            if not file.parts.fingerprint or self._remembered.get(file):
                return
            if answer := await self._workers.run(partial(answers.without_writing, file)):
                self._remembered.put(file, answer)

        await asyncio.sleep(FINE_TICK_NS / 1e9)  # Until then, the file has no fingerprint.
        with suppress(AmicusError):  # Nobody is waiting. The next request will meet the same.
            await self._visit(key, use)

    async def compute(self, key: str, work: Callable[[ServedFile], _Result]) -> _Result:
        """Call `work`, which must be picklable, in a worker process."""
        return await self._visit(key, lambda file: self._workers.run(partial(work, file)))

    async def read_chats(self, key: str, work: Callable[[ChatStore], _Result]) -> _Result:
        def read(connection: Connection) -> _Result:
            with connection.read():
                connection.require_user_file()
                return work(ChatStore(connection))

        return await self._visit(key, lambda file: self._in_thread(file.read, read))

    async def write(self, key: str, work: Callable[[Database], _Result]) -> _Result:
        self.require_write_back()
        return await self._visit(key, lambda file: self._in_thread(file.write, work))

    async def create(self, key: str) -> bool:
        """Make a person's file, and say whether it is new."""

        def create() -> bool:
            file = self._served(self._listing.make_room(key))
            file.create()
            return not file.parts.size

        self.require_write_back()
        return await self._turns.take(key, lambda: self._in_thread(create))

    async def require_available(self) -> None:
        await self._in_thread(self._listing.require_available)

    def require_write_back(self) -> None:
        if not self.settings.write_back:
            raise ConflictError("the source is served without write-back, so nothing is written")

    async def _visit(self, key: str, use: Callable[[ServedFile], Awaitable[_Result]]) -> _Result:
        async def attempt() -> _Result:
            file = await self._in_thread(self._find, key)
            try:
                return await use(file)
            except FileError as error:
                if (await self._in_thread(self._find, key)).parts.path != file.parts.path:
                    raise LockedError(key, "replaced while it was read") from error  # So again.
                if isinstance(error, NotAUserDatabaseError):
                    raise NotFoundError(f"no user {key!r}") from error
                raise

        return await self._turns.take(key, attempt)

    def _find(self, key: str) -> ServedFile:
        return self._served(self._listing.file(key))

    def _served(self, parts: Parts) -> ServedFile:
        self._pipeline = with_current_catalog(self._pipeline, self.settings)
        return ServedFile(parts, self._pipeline, self.settings, self.settings.time())

    async def _in_thread(self, function: Callable[..., _Result], *args: object) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, function, *args)
