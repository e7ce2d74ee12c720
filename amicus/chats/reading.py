"""Rows into objects. A missing table is empty, and a bad row is logged by key and left out."""

import json
import logging
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import Any, TypeVar

from amicus import times
from amicus.chats import cells, validation
from amicus.chats.models import ChatMessage, ChatSession, Message, Thread
from amicus.errors import NotFoundError
from amicus.sqlite.connection import Connection

log = logging.getLogger(__name__)

T = TypeVar("T")
Row = tuple[Any, ...]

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

_MESSAGES = """
SELECT
    amicus_messages.message_id, amicus_messages.thread_id, amicus_messages.role,
    amicus_messages.content, amicus_messages.citations_json, amicus_messages.follow_ups_json,
    amicus_messages.created_at
FROM amicus_messages"""

_SIDE_MESSAGES = """
SELECT
    message_id, thread_id, role, content, citations_json, follow_ups_json, created_at,
    after_message_id
FROM amicus_pipeline_messages
WHERE thread_id = ?
ORDER BY position"""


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
        start = validation.count(offset, "offset")
        stop = None if limit is None else start + validation.count(limit, "limit")
        arrival = _LAST_ARRIVAL if "amicus_messages" in self._tables else ""
        threads = self._threads(f"ORDER BY {order}, {arrival}amicus_threads.rowid DESC")
        # Cut here, not in SQL, where a bad row would make a full page look like the last.
        return list(islice(threads, start, stop))

    def message(self, message_id: str) -> Message | None:
        rows = fetch(self._con, f"{_MESSAGES} WHERE message_id = ?", message_id)
        return next(_good(rows, _message, "amicus_messages"), None)

    def messages(
        self, thread_id: str, matching: Callable[[str], bool] | None = None
    ) -> list[Message]:
        """Oldest first, and in order of arrival within a second."""
        if "amicus_messages" not in self._tables:
            return []
        rows = fetch(self._con, f"{_MESSAGES} WHERE thread_id = ? ORDER BY rowid", thread_id)
        if matching:
            rows = [row for row in rows if matching(row[3].decode(errors="replace"))]
        return sorted(_good(rows, _message, "amicus_messages"), key=_second)

    def session(self, thread: Thread) -> ChatSession:
        query = "SELECT updated_at FROM amicus_pipeline_sessions WHERE thread_id = ?"
        saved = fetch(self._con, query, thread.thread_id) if self._has_side else []
        return ChatSession(
            id=thread.thread_id,
            title=thread.title,
            messages=[_chat_message(each) for each in self._all_messages(thread.thread_id)],
            model=thread.model,
            provider=thread.provider,
            chapter_ref=thread.chapter_ref,
            created_at=thread.created_at,
            updated_at=max([thread.last_message_at, *(instant(at) for (at,) in saved if at)]),
            _loaded_title=thread.title,
        )

    def is_untitled(self, thread_id: str) -> bool:
        query = "SELECT 1 FROM amicus_pipeline_sessions WHERE thread_id = ? AND untitled"
        return self._has_side and bool(fetch(self._con, query, thread_id))

    def _threads(self, clause: str, *parameters: str) -> Iterator[Thread]:
        if "amicus_threads" not in self._tables:
            return iter(())
        select = _THREADS.format(side="amicus_pipeline_sessions" if self._has_side else _NO_SIDE)
        return _good(fetch(self._con, f"{select} {clause}", *parameters), _thread, "amicus_threads")

    def _all_messages(self, thread_id: str) -> list[Message]:
        visible = self.messages(thread_id)
        if not self._has_side:
            return visible
        anchors = {None, *(message.message_id for message in visible)}
        following: dict[str | None, list[Message]] = defaultdict(list)
        rows = fetch(self._con, _SIDE_MESSAGES, thread_id)
        for anchor, message in _good(rows, _side_message, "amicus_pipeline_messages"):
            if anchor not in anchors:  # The app removed that message: go by time instead.
                earlier = (m.message_id for m in visible[::-1] if _second(m) <= _second(message))
                anchor = next(earlier, None)
            following[anchor].append(message)
        merged = following[None]
        for message in visible:
            merged += [message, *following.get(message.message_id, ())]
        return merged


def fetch(con: sqlite3.Connection, query: str, *parameters: str) -> list[Row]:
    """Text arrives as bytes, so that one cell of invalid UTF-8 cannot fail the whole query."""
    factory, con.text_factory = con.text_factory, bytes
    try:
        return con.execute(query, parameters).fetchall()
    finally:
        con.text_factory = factory


def instant(cell: bytes) -> datetime:
    return times.parse(cell.decode())


def _good(rows: Iterable[Row], build: Callable[[Row], T], table: str) -> Iterator[T]:
    for row in rows:
        try:
            yield build(row)
        except (ValueError, TypeError) as error:
            cause = "text that is not UTF-8" if isinstance(error, UnicodeError) else "a bad value"
            key = row[0] and row[0].decode(errors="replace")
            log.warning("%s row %r is left out: it holds %s", table, key, cause)


def _text(cell: bytes) -> str:
    return str(cell, "utf-8")  # A TypeError for NULL or a number.


def _thread(row: Row) -> Thread:
    thread_id, title, chapter_ref, pinned, created_at, last_message_at, model, provider = row
    return Thread(
        _text(thread_id),
        _text(title),
        validation.chapter_ref(None if chapter_ref is None else _text(chapter_ref)),
        pinned != 0,
        times.parse(_text(created_at)),
        times.parse(_text(last_message_at)),
        None if model is None else _text(model),
        None if provider is None else _text(provider),
    )


def _message(row: Row) -> Message:
    message_id, thread_id, role, content, citations, follow_ups, created_at = row
    key = _text(message_id)
    return Message(
        key,
        _text(thread_id),
        _text(role),
        _text(content),
        _json_cell(citations, cells.citations_from, "citations_json", key),
        _json_cell(follow_ups, cells.follow_ups_from, "follow_ups_json", key),
        times.parse(_text(created_at)),
    )


def _side_message(row: Row) -> tuple[str | None, Message]:
    return None if row[-1] is None else _text(row[-1]), _message(row[:-1])


def _json_cell(
    cell: bytes | None, build: Callable[[object], tuple[T, ...]], column: str, message_id: str
) -> tuple[T, ...]:
    try:
        return build(json.loads(cell.decode())) if cell else ()
    except (ValueError, RecursionError):
        log.warning("%s of message %r is malformed, and is read as empty", column, message_id)
        return ()


def _chat_message(message: Message) -> ChatMessage:
    return ChatMessage(
        message.role,
        message.content,
        message_id=message.message_id,
        citations=message.citations,
        follow_ups=message.follow_ups,
        created_at=message.created_at,
    )


def _second(message: Message) -> datetime:
    moment = message.created_at
    return moment.replace(microsecond=0) if moment.microsecond else moment
