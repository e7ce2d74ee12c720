"""`db.chats`: threads and messages, one at a time, as the app sees them."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice

from amicus import times
from amicus.chats.model import validation
from amicus.chats.model.objects import (
    APP_ROLES,
    ChatMessage,
    ChatSession,
    Citation,
    Message,
    Thread,
    is_visible,
    new_id,
)
from amicus.chats.saving import changes
from amicus.chats.saving.autosave import Autosavers
from amicus.chats.search import finding
from amicus.chats.search.finding import SearchHit
from amicus.chats.storage import clearing, reading, rows, writing
from amicus.chats.storage.reading import no_thread, snapshot
from amicus.errors import ConflictError, InvalidInputError
from amicus.sqlite import wiping
from amicus.sqlite.connection import Connection
from amicus.userfile.stored import delete_profile

_THREAD_TAIL = """
SELECT
    last_message_at,
    (SELECT max(created_at) FROM amicus_messages WHERE thread_id = thread.thread_id)
FROM amicus_threads AS thread
WHERE thread_id = ?"""


class ChatStore:
    """Each method is one transaction. A write to an unknown thread raises `NotFoundError`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._autosavers = Autosavers()
        self._wiped = False  # Whether the last look found no wipe pending.

    def create_thread(
        self, title: str | None = None, thread_id: str | None = None, chapter_ref: str | None = None
    ) -> Thread:
        """Without a title it is `New Chat`, until its first user message gives it one."""
        title = validation.optional_text(title, "title")
        now = times.resolve(None)
        thread = Thread(
            new_id() if thread_id is None else _checked(thread_id),
            title or "",
            validation.chapter_ref(chapter_ref),
            pinned=False,
            created_at=now,
            last_message_at=now,
        )
        with self._connection.write() as con:
            return writing.insert_thread(con, thread)

    def append_message(
        self,
        thread_id: str,
        role: str,
        content: str,
        message_id: str | None = None,
        citations: Sequence[Citation] = (),
        follow_ups: Sequence[str] = (),
    ) -> Message:
        """Add a message at the end. Repeating the call with its `message_id` is harmless.

        A blank one is kept out of the app's table: only `db.sessions` gives it back.
        """
        if role not in APP_ROLES:
            raise InvalidInputError(
                "role must be 'user' or 'assistant'; save other roles with db.sessions"
            )
        key = new_id() if message_id is None else validation.identifier(message_id, "message_id")
        body = validation.body(content, citations, follow_ups)
        with self._connection.write() as con:
            tail = rows.fetch(con, _THREAD_TAIL, _checked(thread_id))
            if not tail:
                raise no_thread(thread_id)
            message = Message(key, thread_id, role, *body, _not_before(tail[0]))
            if not is_visible(message):
                return self._append_blank(message)
            taken = message_id is not None and _is_side_message(con, thread_id, key)
            with writing.following_first_question(con, thread_id):
                if taken or not writing.insert_message(con, thread_id, message):
                    return self._repeated(message)
            writing.set_last_message_at(con, thread_id, message.created_at)
        return message

    def get_thread(self, thread_id: str) -> Thread | None:
        with snapshot(self._connection) as reader:
            return reader.thread(_checked(thread_id))

    def list_threads(self, limit: int | None = 50, offset: int = 0) -> list[Thread]:
        """Pinned first, then by latest message. `limit=None` gives all."""
        with snapshot(self._connection) as reader:
            return reader.threads(reading.PINNED_FIRST, limit, offset)

    def list_messages(self, thread_id: str) -> list[Message]:
        """Oldest first. An unknown thread has none."""
        with snapshot(self._connection) as reader:
            return reader.messages(_checked(thread_id))

    def search(
        self, text: str, limit: int | None = None, exact: bool = False, offset: int = 0
    ) -> list[SearchHit]:
        """Titles, chapters, messages, source labels and follow-ups that hold `text`.

        `exact` ignores nothing but case, and looks in titles and messages alone.
        """
        text = validation.text(text, "the search text")
        start, stop = validation.page(limit, offset)
        with snapshot(self._connection) as reader:
            return list(islice(finding.hits(reader, text, exact=exact), start, stop))

    def revision(self) -> str:
        """A token that changes when anyone writes to the file. Compare those of one `db` only."""
        return "{}.{}".format(*self._connection.revision())

    def rename(self, thread_id: str, title: str) -> Thread:
        if not (title := validation.text(title, "title")).strip():
            raise InvalidInputError("a title cannot be blank")
        with self._connection.write() as con, snapshot(self._connection) as reader:
            writing.choose_title(con, _checked(thread_id), title)
            return reader.require_thread(thread_id)

    def set_pinned(self, thread_id: str, pinned: bool) -> Thread:
        if pinned not in (True, False):
            raise validation.wrong_type("pinned", "True or False", pinned)
        with self._connection.write() as con, snapshot(self._connection) as reader:
            con.execute(
                "UPDATE amicus_threads SET pinned = ? WHERE thread_id = ?",
                (pinned, _checked(thread_id)),
            )
            return reader.require_thread(thread_id)

    def update_thread(
        self, thread_id: str, *, title: str | None = None, pinned: bool | None = None
    ) -> Thread:
        """`rename` and `set_pinned` together. None leaves one as it is."""
        with self._connection.write(), snapshot(self._connection) as reader:
            if title is not None:
                self.rename(thread_id, title)
            if pinned is not None:
                self.set_pinned(thread_id, pinned)
            return reader.require_thread(_checked(thread_id))

    def toggle_pin(self, thread_id: str) -> bool:
        """Returns the new state."""
        with self._connection.write(), snapshot(self._connection) as reader:
            thread = reader.require_thread(_checked(thread_id))
            return self.set_pinned(thread_id, not thread.pinned).pinned

    def delete(self, thread_id: str) -> None:
        """Remove the thread and all that hangs on it, and wipe its text from the disk.

        Its waiting autosaves are cancelled. See `wipe_pending` for when a wipe must wait.
        """
        with self._connection.write() as con:
            query = "DELETE FROM amicus_threads WHERE thread_id = ?"
            deleted = con.execute(query, (_checked(thread_id),)).rowcount
            cancelled = self._autosavers.cancel(thread_id)
            if not (deleted or cancelled):
                raise no_thread(thread_id)
            wiping.require(con)
        self._wiped = wiping.after_delete(self._connection)

    def clear(self, *, keep_usage: bool = False) -> int:
        """Remove and wipe every thread, the cached profile and, unless kept, the usage counts.

        Returns how many threads. The person's settings stay.
        """
        with clearing.emptied(self._connection, keep_usage=keep_usage) as (con, threads):
            delete_profile(con)
            self._autosavers.cancel(None)
            wiping.require(con)
        self._wiped = wiping.after_delete(self._connection)
        return threads

    def wipe_pending(self) -> bool:
        """Whether deleted text may still be in the file's bytes, as another program was in the way.

        Opening the file, closing it and the next delete each try to finish the wipe.
        """
        return wiping.is_pending(self._connection)

    def finish_wipe(self) -> bool:
        """Try now. True if no deleted text is left, False if another program is in the way."""
        return wiping.finish(self._connection)

    def _resume_wipe(self) -> None:
        if not (self._wiped or self._connection.closed):
            self._wiped = wiping.resume(self._connection)

    def _append_blank(self, message: Message) -> Message:
        session = ChatSession(id=message.thread_id, messages=[ChatMessage.from_stored(message)])
        (stored,) = changes.append(self._connection, session)
        return replace(message, created_at=stored.created_at or message.created_at)

    def _repeated(self, message: Message) -> Message:
        with snapshot(self._connection) as reader:
            stored = reader.message(message.message_id)
        if stored is None or stored != replace(message, created_at=stored.created_at):
            raise ConflictError(f"message id {message.message_id!r} is taken by another message")
        return stored


def _checked(thread_id: str) -> str:
    return validation.identifier(thread_id, "thread_id")


def _not_before(earlier: Sequence[bytes | None]) -> datetime:
    """Now, unless the clock was set back or another device's runs ahead."""
    moment = times.resolve(None)
    for cell in filter(None, earlier):
        with suppress(ValueError):  # A time that does not parse orders nothing; reads report it.
            moment = max(moment, rows.instant(cell))
    return moment


def _is_side_message(con: sqlite3.Connection, thread_id: str, message_id: str) -> bool:
    query = "SELECT 1 FROM amicus_pipeline_messages WHERE thread_id = ? AND message_id = ?"
    return con.execute(query, (thread_id, message_id)).fetchone() is not None
