"""One thread's messages in order, put together from the app's table and ours.

A side message follows its anchor, one of the app's messages, or comes at the start of the thread.
"""

import re
import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import dropwhile

from amicus import times
from amicus.chats.model.objects import ChatMessage, Message, is_visible
from amicus.chats.storage.rows import (
    MESSAGES,
    SIDE_MESSAGES,
    Row,
    fetch,
    forms_from,
    messages_from,
    side_messages_from,
)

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


class History:
    def __init__(self, con: sqlite3.Connection, tables: set[str], thread_id: str) -> None:
        self._con = con
        self._tables = tables
        self._thread_id = thread_id
        self._has_side_messages = "amicus_pipeline_messages" in tables

    def messages(self, last: int | None = None) -> list[ChatMessage]:
        """Those of every kind, or the `last` few without reading the others."""
        messages = None if last is None else self._last_messages(last)
        if messages is None:
            messages = self._all_messages()
            if last is not None:
                messages = messages[max(len(messages) - last, 0) :]
        rows: list[Row] = []
        if "amicus_pipeline_forms" in self._tables:
            if last is None:
                rows = fetch(self._con, _FORMS, self._thread_id)
            else:
                query = f"{_FORMS} AND message_id = ?"
                for message in messages:
                    rows += fetch(self._con, query, self._thread_id, message.message_id)
        found = dict(forms_from(rows))
        return [ChatMessage.from_stored(m, *found.get(m.message_id, ())) for m in messages]

    def ending(self, message_ids: Iterable[str] = ()) -> list[ChatMessage]:
        """Enough of the thread's end to append to it, or to change those of these that it holds.

        That is all of it, or from a visible message that comes before them.
        """
        needed = {key for key in message_ids if self.holds(key)}
        count = len(needed) + 2
        while len(messages := self.messages(count)) == count:
            messages = list(dropwhile(lambda message: not is_visible(message), messages))
            if messages and needed <= {message.message_id for message in messages[1:]}:
                break
            count *= 4
        return messages

    def holds(self, message_id: str) -> bool:
        query = "SELECT 1 FROM {} WHERE thread_id = ? AND message_id = ?"
        tables = self._tables & {"amicus_messages", "amicus_pipeline_messages"}
        return any(fetch(self._con, query.format(t), self._thread_id, message_id) for t in tables)

    def in_app(self, matching: Callable[[str], bool] | None = None) -> list[Message]:
        """The rows of the app's table: oldest first, and in order of arrival within a second."""
        if "amicus_messages" not in self._tables:
            return []
        rows = fetch(self._con, f"{MESSAGES} WHERE thread_id = ? ORDER BY rowid", self._thread_id)
        if matching:
            rows = [row for row in rows if matching(row[3].decode(errors="replace"))]
        return sorted(messages_from(rows), key=_second)

    def _all_messages(self) -> list[Message]:
        visible = self.in_app()
        following: dict[str | None, list[Message]] = defaultdict(list)
        rows = self._side_rows("ORDER BY position")
        for anchor, message in side_messages_from(rows):
            following[anchor].append(message)
        # Where the app removed the message that they followed, they go by time instead.
        adrift = following.keys() - {None, *(message.message_id for message in visible)}
        for anchor in sorted(adrift, key=lambda key: (following[key][0].created_at, key)):
            for message in following.pop(anchor):
                following[_anchor_by_time(visible, message)].append(message)
        merged = following[None]
        for message in visible:
            merged += [message, *following.get(message.message_id, ())]
        return merged

    def _last_messages(self, count: int) -> list[Message] | None:
        """None where the indexes cannot tell, and only reading the whole thread can."""
        if not count:
            return []
        if (visible := self._last_visible(count + 1)) is None:
            return None
        found: list[Message] = []
        clause = "AND after_message_id IS ? ORDER BY position DESC LIMIT ?"
        for anchor in (*reversed(visible), None):
            key = anchor.message_id if anchor else None
            rows = self._side_rows(clause, key, count - len(found))
            side = list(side_messages_from(rows))
            if len(side) < len(rows):
                return None
            found += [message for _, message in side]
            found += [anchor] if anchor else []
            if len(found) >= count:
                break
        since = ""
        if anchor:
            # Messages adrift in its second come before it, unless it is that second's first.
            is_first = _anchor_by_time(visible, anchor) == anchor.message_id
            since = times.to_app(_second(anchor)) + ("" if is_first else _AFTER_ANY_FRACTION)
        if self._has_side_messages and fetch(self._con, _ANY_ADRIFT, self._thread_id, since):
            return None
        return found[:count][::-1]

    def _last_visible(self, count: int) -> list[Message] | None:
        if "amicus_messages" not in self._tables:
            return None
        newest = fetch(self._con, _NEWEST_TIMES, self._thread_id, count)
        if not all(isinstance(at, bytes) and _SORTABLE_TIME.fullmatch(at) for at, _ in newest):
            return None
        rowids = [rowid for _, rowid in newest]
        second = newest[-1][0][:_TO_THE_SECOND] if newest else b""
        if any(at.startswith(second) and at != second for at, _ in newest):
            # Within a second the order is that of arrival, but the index goes by the fraction.
            query = "SELECT rowid FROM amicus_messages WHERE thread_id = ? AND created_at >= ?"
            rowids = [row[0] for row in fetch(self._con, query, self._thread_id, second.decode())]
        query = f"{MESSAGES} WHERE rowid = ?"
        rows = [row for rowid in sorted(rowids) for row in fetch(self._con, query, rowid)]
        messages = sorted(messages_from(rows), key=_second)
        return messages[-count:] if len(messages) == len(rows) else None

    def _side_rows(self, clause: str, *parameters: str | int | None) -> list[Row]:
        if not self._has_side_messages:
            return []
        return fetch(self._con, f"{SIDE_MESSAGES} {clause}", self._thread_id, *parameters)


def _anchor_by_time(visible: list[Message], message: Message) -> str | None:
    """The first visible message of the same second, or else the last one before that."""
    place = bisect_left(visible, _second(message), key=_second)
    if place < len(visible) and _second(visible[place]) == _second(message):
        return visible[place].message_id
    return visible[place - 1].message_id if place else None


def _second(message: Message) -> datetime:
    moment = message.created_at
    return moment.replace(microsecond=0) if moment.microsecond else moment
