"""Saving in the background, a moment after the last change.

Locks are taken in one order: the connection's, then a saver's. A delete cancels inside its own
transaction and a save reads its queue inside its own, so neither can slip past the other.
"""

import atexit
import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self

from amicus.chats.model import validation
from amicus.chats.model.objects import ChatSession
from amicus.chats.saving import changes, versions
from amicus.chats.saving.versions import Version
from amicus.chats.storage.reading import Reader, snapshot
from amicus.errors import AmicusError, FileError, InvalidInputError, LockedError
from amicus.sqlite.connection import Connection

log = logging.getLogger(__name__)

LONGEST_WAIT_SECONDS = 2.0
LONGEST_RETRY_SECONDS = 60.0
_LOOK_SECONDS = 0.01  # For the one read that a caller makes, on a session's first save.
_REMEMBERED = 64  # Sessions whose last version is kept, to compare the next one with.

OnError = Callable[[str, Exception], object]


@dataclass
class _Waiting:
    versions: list[Version]
    due: float
    latest: float
    retry_after: float = 1.0


@dataclass
class _Written:
    session: ChatSession
    committed: bool = False


@dataclass
class _Recent:
    queued: Version
    written: _Written | None = None


class Autosaver:
    """Get one from `db.sessions.autosaver()`. Any thread may call any method."""

    def __init__(
        self, connection: Connection, group: "Autosavers", delay: float, on_error: OnError | None
    ) -> None:
        if not isinstance(delay, int | float) or not 0 <= delay < math.inf:
            raise InvalidInputError("delay must be a number of seconds, 0 or more")
        self._connection = connection
        self._group = group
        self._delay = delay
        self._on_error = on_error
        self._changed = threading.Condition()
        self._waiting: dict[str, _Waiting] = {}
        self._recent: dict[str, _Recent] = {}
        # Whether each session's thread was ever stored. If so and it is gone, it was deleted.
        self._was_stored: dict[str, bool] = {}
        self._told_deleted: set[str] = set()
        self._refused: dict[str, Exception] = {}
        self._closed = False
        self._worker = threading.Thread(target=self._work, name="amicus-autosave", daemon=True)
        self._worker.start()
        group.members.append(self)
        atexit.register(self.close)

    def save(self, session: ChatSession) -> None:
        """Note a change, to be saved shortly. Call it for every token: it waits for no lock."""
        recent = self._recent.get(validation.session_id(session))
        version = versions.check(session, recent.queued if recent else None)
        was_stored = self._was_stored.get(session.id)
        if was_stored is None:
            was_stored = session._loaded_title is not None or self._is_stored(session.id)
        now = time.monotonic()
        with self._changed:
            if self._closed:
                raise AmicusError("the autosaver is closed")
            self._was_stored.setdefault(session.id, was_stored)
            latest = now + max(self._delay, LONGEST_WAIT_SECONDS)
            waiting = self._waiting.setdefault(session.id, _Waiting([], latest, latest))
            # An earlier version stays only if it holds something that this one would not save.
            waiting.versions = [old for old in waiting.versions if not version.covers(old)]
            waiting.versions.append(version)
            self._remember(version)
            due, waiting.due = waiting.due, min(now + self._delay, waiting.latest)
            if waiting.due < due or due == latest:  # Else the worker wakes in time as it is.
                self._changed.notify()

    def flush(self) -> None:
        """Save all that waits, now. Raises if any change, now or earlier, remains unsaved."""
        with self._changed:
            session_ids = list(self._waiting)
        errors = [error for session_id in session_ids if (error := self._attempt(session_id))]
        with self._changed:
            errors += self._refused.values()
            self._refused.clear()
        if errors:
            raise errors[0]

    def close(self) -> None:
        """Flush and stop. Closing the database, or the end of the program, does it too."""
        with self._changed:
            if self._closed:
                return
            self._closed = True
            self._changed.notify()
        atexit.unregister(self.close)
        try:
            if threading.current_thread() is not self._worker:  # on_error may close us.
                self._worker.join()
            self.flush()
        finally:
            self._group.members.remove(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _remember(self, version: Version) -> None:
        recent = self._recent.pop(version.session.id, None)
        self._recent[version.session.id] = _Recent(version, recent.written if recent else None)
        if len(self._recent) > _REMEMBERED:
            del self._recent[next(iter(self._recent))]

    def _swap_written(self, session_id: str, new: _Written | None) -> ChatSession | None:
        """Returns the version that we wrote before, if it is known to be stored."""
        with self._changed:
            if (recent := self._recent.get(session_id)) is None:
                return None
            old, recent.written = recent.written, new
        return old.session if old and old.committed else None

    def _is_stored(self, session_id: str) -> bool:
        try:
            with self._connection.read(_LOOK_SECONDS), snapshot(self._connection) as reader:
                return reader.exists(session_id)
        except LockedError:
            return False  # Taken for new, it is saved whatever happens. Nothing has failed yet.
        except FileError as error:
            self._report(session_id, error)  # The change must still be queued.
            return False

    def _work(self) -> None:
        while (session_id := self._next_due()) is not None:
            self._attempt(session_id)

    def _next_due(self) -> str | None:
        with self._changed:
            while not self._closed:
                first = min(self._waiting, key=lambda key: self._waiting[key].due, default=None)
                wait = None if first is None else self._waiting[first].due - time.monotonic()
                if wait is not None and wait <= 0:
                    return first
                self._changed.wait(wait)
        return None

    def _attempt(self, session_id: str) -> Exception | None:
        """Save one session, and report a failure. Trouble with the file is tried again."""
        with self._changed:
            if (waiting := self._waiting.get(session_id)) is None:
                return None
        taken: list[Version] = []
        try:
            with self._connection.write(), snapshot(self._connection) as reader:
                with self._changed:
                    waiting = self._waiting.get(session_id)
                    if waiting is None:
                        return None
                    taken = list(waiting.versions)
                    was_stored = self._was_stored[session_id]
                written = _Written(taken[-1].session)
                saved = self._swap_written(session_id, written)
                if reader.exists(session_id) or not was_stored:
                    for version in taken:
                        changes.save(self._connection, _unsaved(reader, version.session, saved))
                        saved = version.session
                elif session_id not in self._told_deleted:
                    self._told_deleted.add(session_id)
                    log.warning("session %r was deleted, and is no longer autosaved", session_id)
        except Exception as error:  # Whatever it is, a background thread has no caller to tell.
            with self._changed:
                if waiting and isinstance(error, FileError):
                    waiting.due = waiting.latest = time.monotonic() + waiting.retry_after
                    waiting.retry_after = min(2 * waiting.retry_after, LONGEST_RETRY_SECONDS)
                else:
                    self._refused[session_id] = error
                    self._dequeue(session_id, taken or (waiting.versions if waiting else []))
            self._report(session_id, error)
            return error
        with self._changed:
            written.committed = True
            self._was_stored[session_id] = True
            self._refused.pop(session_id, None)
            self._dequeue(session_id, taken)
        return None

    def _dequeue(self, session_id: str, done: list[Version]) -> None:
        if (waiting := self._waiting.pop(session_id, None)) is None:
            return
        if newer := [new for new in waiting.versions if new not in done]:
            now = time.monotonic()
            latest = now + max(self._delay, LONGEST_WAIT_SECONDS)
            self._waiting[session_id] = _Waiting(newer, now + self._delay, latest)
            self._changed.notify()

    def _cancel(self, session_id: str | None) -> bool:
        with self._changed:
            cancelled = [key for key in self._waiting if session_id in (None, key)]
            for key in cancelled:
                del self._waiting[key]
                self._was_stored[key] = True
            for key in [key for key in self._recent if session_id in (None, key)]:
                del self._recent[key]
        return bool(cancelled)

    def _report(self, session_id: str, error: Exception) -> None:
        log.error("autosave of session %r failed: %s", session_id, error)
        if self._on_error:
            try:
                self._on_error(session_id, error)
            except Exception:
                log.exception("the autosaver's on_error failed")


class Autosavers:
    """The open savers of one database."""

    def __init__(self) -> None:
        self.members: list[Autosaver] = []

    def cancel(self, session_id: str | None) -> bool:
        """Drop what waits for one session, or for all. Returns whether anything did."""
        cancelled = [saver._cancel(session_id) for saver in self.members.copy()]
        return any(cancelled)

    def flush(self, session_id: str) -> None:
        """Call before a direct save, which an older waiting version must not overwrite."""
        for saver in self.members.copy():
            if isinstance(error := saver._attempt(session_id), FileError):
                raise error
            saver._swap_written(session_id, None)  # The direct write may change any message.

    def close(self) -> None:
        with ExitStack() as stack:  # Each is closed even if another fails.
            for saver in self.members.copy():
                stack.callback(saver.close)


def _unsaved(reader: Reader, session: ChatSession, saved: ChatSession | None) -> ChatSession:
    """Only the changed end, where that is safe. The app cannot write while we do."""
    if saved is None or not session.messages:
        return session
    end = versions.since(session, saved)
    return end if reader.history(session.id).holds(end.messages[0].message_id) else session
