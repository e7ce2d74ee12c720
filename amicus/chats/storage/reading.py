"""Threads and sessions, from one snapshot of the file. A missing table is empty."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

from amicus.chats.model import validation
from amicus.chats.model.objects import ChatSession, Message, Thread
from amicus.chats.storage.history import History
from amicus.chats.storage.rows import MESSAGES, fetch, instant, messages_from, threads_from
from amicus.errors import NotFoundError
from amicus.sqlite.connection import Connection

# Columns carry their table's name, so that SQLite's error for a missing one names both.
_THREADS = """
SELECT
    amicus_threads.thread_id, amicus_threads.title, amicus_threads.chapter_ref,
    amicus_threads.pinned, amicus_threads.created_at, amicus_threads.last_message_at,
    side.model, side.provider
FROM amicus_threads
LEFT JOIN {side} AS side USING (thread_id)"""

_NO_SIDE = "(SELECT NULL AS thread_id, NULL AS model, NULL AS provider, NULL AS updated_at)"

# Times are often equal to the second. Then the thread whose message arrived last is the latest.
_LAST_ARRIVAL = """(
    SELECT rowid FROM amicus_messages WHERE thread_id = amicus_threads.thread_id
    ORDER BY created_at DESC, rowid DESC LIMIT 1
) DESC, """

PINNED_FIRST = "pinned <> 0 DESC, datetime(last_message_at) DESC"
LATEST_UPDATE = "max(julianday(last_message_at), coalesce(julianday(side.updated_at), 0)) DESC"


def no_thread(thread_id: str) -> NotFoundError:
    return NotFoundError(f"there is no thread {thread_id!r}")


@contextmanager
def snapshot(connection: Connection) -> Iterator["Reader"]:
    """One consistent view of the file. Inside a write, it joins that transaction."""
    with connection.read() as con:
        yield Reader(con, connection.tables())


class Reader:
    def __init__(self, con: sqlite3.Connection, tables: set[str]) -> None:
        self._con = con
        self._tables = tables
        self._has_side = "amicus_pipeline_sessions" in tables

    def exists(self, thread_id: str) -> bool:
        """True for a bad row too, which `thread` leaves out."""
        query = "SELECT 1 FROM amicus_threads WHERE thread_id = ?"
        return "amicus_threads" in self._tables and bool(fetch(self._con, query, thread_id))

    def thread(self, thread_id: str) -> Thread | None:
        return next(self._threads("WHERE amicus_threads.thread_id = ?", thread_id), None)

    def require_thread(self, thread_id: str) -> Thread:
        if (thread := self.thread(thread_id)) is None:
            raise no_thread(thread_id)
        return thread

    def threads(
        self, order: str = PINNED_FIRST, limit: int | None = None, offset: int = 0
    ) -> list[Thread]:
        start, stop = validation.page(limit, offset)
        arrival = _LAST_ARRIVAL if "amicus_messages" in self._tables else ""
        threads = self._threads(f"ORDER BY {order}, {arrival}amicus_threads.rowid DESC")
        # Cut here, not in SQL, where a bad row would make a full page look like the last.
        return list(islice(threads, start, stop))

    def message(self, message_id: str) -> Message | None:
        rows = fetch(self._con, f"{MESSAGES} WHERE message_id = ?", message_id)
        return next(messages_from(rows), None)

    def messages(
        self, thread_id: str, matching: Callable[[str], bool] | None = None
    ) -> list[Message]:
        return self.history(thread_id).in_app(matching)

    def history(self, thread_id: str) -> History:
        return History(self._con, self._tables, thread_id)

    def session(self, thread: Thread, last: int | None = None) -> ChatSession:
        messages = self.history(thread.thread_id).messages(last)
        query = "SELECT updated_at FROM amicus_pipeline_sessions WHERE thread_id = ?"
        saved = fetch(self._con, query, thread.thread_id) if self._has_side else []
        return ChatSession(
            id=thread.thread_id,
            title=thread.title,
            messages=messages,
            model=thread.model,
            provider=thread.provider,
            chapter_ref=thread.chapter_ref,
            created_at=thread.created_at,
            updated_at=max([thread.last_message_at, *(instant(at) for (at,) in saved if at)]),
            _loaded_title=thread.title,
            _loaded_ids=None if last is None else frozenset(m.message_id for m in messages),
        )

    def is_untitled(self, thread_id: str) -> bool:
        query = "SELECT 1 FROM amicus_pipeline_sessions WHERE thread_id = ? AND untitled"
        return self._has_side and bool(fetch(self._con, query, thread_id))

    def _threads(self, clause: str, *parameters: str) -> Iterator[Thread]:
        if "amicus_threads" not in self._tables:
            return iter(())
        select = _THREADS.format(side="amicus_pipeline_sessions" if self._has_side else _NO_SIDE)
        return threads_from(fetch(self._con, f"{select} {clause}", *parameters))
