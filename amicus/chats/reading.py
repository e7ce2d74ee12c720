"""Rows into objects. A missing table is empty, and a bad row is logged by key and left out."""

import json
import logging
import re
import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import dropwhile, islice
from typing import Any, TypeVar

from amicus import times
from amicus.chats import cells, forms, validation
from amicus.chats.models import APP_ROLES, ChatMessage, ChatSession, Message, Thread, is_visible
from amicus.errors import NotFoundError
from amicus.sqlite.connection import Connection

log = logging.getLogger(__name__)

T = TypeVar("T")
Row = tuple[Any, ...]
_Found = tuple[bool, Message]  # Whether the row is in the app's table, and the row.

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
WHERE thread_id = ?"""

_NEWEST_TIMES = """
SELECT amicus_messages.created_at, rowid FROM amicus_messages WHERE thread_id = ?
ORDER BY created_at DESC, rowid DESC LIMIT ?"""

# A side message is adrift once the app has deleted the message that it followed.
_ANY_ADRIFT = """
SELECT 1 FROM amicus_pipeline_messages AS side
WHERE
    thread_id = ? AND created_at >= ? AND after_message_id IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM amicus_messages WHERE message_id = side.after_message_id)
LIMIT 1"""

_FORMS = "SELECT message_id, form_json FROM amicus_pipeline_forms WHERE thread_id = ?"

# The app's spelling and ours, in which the index's order is the order of time.
_SORTABLE_TIME = re.compile(rb"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?")
_TO_THE_SECOND = len("2026-12-20 12:00:00")
_AFTER_ANY_FRACTION = "~"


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
        self._has_side_messages = "amicus_pipeline_messages" in tables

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

    def session(self, thread: Thread, last: int | None = None) -> ChatSession:
        messages = self.history(thread.thread_id, last)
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

    def history(self, thread_id: str, last: int | None = None) -> list[ChatMessage]:
        """The thread's messages of every kind, or its `last` few without reading the others."""
        messages = None if last is None else self._last_messages(thread_id, last)
        if messages is None:
            messages = self._all_messages(thread_id)
            if last is not None:
                messages = messages[max(len(messages) - last, 0) :]
        rows: list[Row] = []
        if "amicus_pipeline_forms" in self._tables:
            if last is None:
                rows = fetch(self._con, _FORMS, thread_id)
            else:
                query = f"{_FORMS} AND message_id = ?"
                for _, message in messages:
                    rows += fetch(self._con, query, thread_id, message.message_id)
        found = dict(_good(rows, _form, "amicus_pipeline_forms"))
        return [_chat_message(m, found.get(m.message_id), in_app) for in_app, m in messages]

    def ending(self, thread_id: str, message_ids: Iterable[str] = ()) -> list[ChatMessage]:
        """Enough of the thread's end to append to it, or to change those of these that it holds.

        That is all of it, or from a visible message that comes before them.
        """
        needed = {key for key in message_ids if self.holds(thread_id, key)}
        count = len(needed) + 2
        while len(messages := self.history(thread_id, count)) == count:
            messages = list(dropwhile(lambda message: not is_visible(message), messages))
            if messages and needed <= {message.message_id for message in messages[1:]}:
                break
            count *= 4
        return messages

    def holds(self, thread_id: str, message_id: str) -> bool:
        query = "SELECT 1 FROM {} WHERE thread_id = ? AND message_id = ?"
        tables = self._tables & {"amicus_messages", "amicus_pipeline_messages"}
        return any(fetch(self._con, query.format(t), thread_id, message_id) for t in tables)

    def is_untitled(self, thread_id: str) -> bool:
        query = "SELECT 1 FROM amicus_pipeline_sessions WHERE thread_id = ? AND untitled"
        return self._has_side and bool(fetch(self._con, query, thread_id))

    def _threads(self, clause: str, *parameters: str) -> Iterator[Thread]:
        if "amicus_threads" not in self._tables:
            return iter(())
        select = _THREADS.format(side="amicus_pipeline_sessions" if self._has_side else _NO_SIDE)
        return _good(fetch(self._con, f"{select} {clause}", *parameters), _thread, "amicus_threads")

    def _all_messages(self, thread_id: str) -> list[_Found]:
        visible = self.messages(thread_id)
        following: dict[str | None, list[Message]] = defaultdict(list)
        rows = self._side_rows("ORDER BY position", thread_id)
        for anchor, message in _good(rows, _side_message, "amicus_pipeline_messages"):
            following[anchor].append(message)
        # Where the app removed the message that they followed, they go by time instead.
        adrift = following.keys() - {None, *(message.message_id for message in visible)}
        for anchor in sorted(adrift, key=lambda key: (following[key][0].created_at, key)):
            for message in following.pop(anchor):
                following[_anchor_by_time(visible, message)].append(message)
        merged = [(False, message) for message in following[None]]
        for message in visible:
            merged.append((True, message))
            merged += [(False, side) for side in following.get(message.message_id, ())]
        return merged

    def _last_messages(self, thread_id: str, count: int) -> list[_Found] | None:
        """None where the indexes cannot tell, and only reading the whole thread can."""
        if not count:
            return []
        if (visible := self._last_visible(thread_id, count + 1)) is None:
            return None
        found: list[_Found] = []
        clause = "AND after_message_id IS ? ORDER BY position DESC LIMIT ?"
        for anchor in (*reversed(visible), None):
            key = anchor.message_id if anchor else None
            rows = self._side_rows(clause, thread_id, key, count - len(found))
            side = list(_good(rows, _side_message, "amicus_pipeline_messages"))
            if len(side) < len(rows):
                return None
            found += [(False, message) for _, message in side]
            found += [(True, anchor)] if anchor else []
            if len(found) >= count:
                break
        since = ""
        if anchor:
            # Messages adrift in its second come before it, unless it is that second's first.
            is_first = _anchor_by_time(visible, anchor) == anchor.message_id
            since = times.to_app(_second(anchor)) + ("" if is_first else _AFTER_ANY_FRACTION)
        if self._has_side_messages and fetch(self._con, _ANY_ADRIFT, thread_id, since):
            return None
        return found[:count][::-1]

    def _last_visible(self, thread_id: str, count: int) -> list[Message] | None:
        if "amicus_messages" not in self._tables:
            return None
        newest = fetch(self._con, _NEWEST_TIMES, thread_id, count)
        if not all(isinstance(at, bytes) and _SORTABLE_TIME.fullmatch(at) for at, _ in newest):
            return None
        rowids = [rowid for _, rowid in newest]
        second = newest[-1][0][:_TO_THE_SECOND] if newest else b""
        if any(at.startswith(second) and at != second for at, _ in newest):
            # Within a second the order is that of arrival, but the index goes by the fraction.
            query = "SELECT rowid FROM amicus_messages WHERE thread_id = ? AND created_at >= ?"
            rowids = [rowid for (rowid,) in fetch(self._con, query, thread_id, second.decode())]
        query = f"{_MESSAGES} WHERE rowid IN (SELECT value FROM json_each(?)) ORDER BY rowid"
        rows = fetch(self._con, query, json.dumps(rowids))
        messages = sorted(_good(rows, _message, "amicus_messages"), key=_second)
        return messages[-count:] if len(messages) == len(rows) else None

    def _side_rows(self, clause: str, *parameters: str | int | None) -> list[Row]:
        if not self._has_side_messages:
            return []
        return fetch(self._con, f"{_SIDE_MESSAGES} {clause}", *parameters)


def fetch(con: sqlite3.Connection, query: str, *parameters: str | int | None) -> list[Row]:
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


def _form(row: Row) -> tuple[str, str]:
    message_id, form = map(_text, row)
    forms.parse(form)
    return message_id, form


def _chat_message(message: Message, form: str | None, in_app: bool) -> ChatMessage:
    if form is None and not in_app and message.role in APP_ROLES:
        form = forms.wordless(message.role)  # Its own is damaged, and it must not turn visible.
    return ChatMessage(
        message.role,
        message.content,
        message_id=message.message_id,
        citations=message.citations,
        follow_ups=message.follow_ups,
        created_at=message.created_at,
        form=form,
    )


def _anchor_by_time(visible: list[Message], message: Message) -> str | None:
    """The first visible message of the same second, or else the last one before that."""
    place = bisect_left(visible, _second(message), key=_second)
    if place < len(visible) and _second(visible[place]) == _second(message):
        return visible[place].message_id
    return visible[place - 1].message_id if place else None


def _second(message: Message) -> datetime:
    moment = message.created_at
    return moment.replace(microsecond=0) if moment.microsecond else moment
