"""Changing a session: compare checked messages with what is stored, and write the difference."""

import dataclasses
import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

from amicus import times
from amicus.chats.model.objects import ChatMessage, ChatSession, Thread
from amicus.chats.saving import ordering
from amicus.chats.storage import writing
from amicus.chats.storage.reading import Reader
from amicus.errors import ConflictError
from amicus.sqlite.connection import Connection


def save(connection: Connection, session: ChatSession, *, replace: bool = False) -> bool:
    """Returns whether it removed a message."""
    with connection.write() as con:
        reader = Reader(con, connection.tables())
        if (thread := reader.thread(session.id)) is None:
            _create(con, session)
            return False
        given = [message.message_id for message in session.messages]
        history = reader.history(session.id)
        is_part = session._loaded_ids is not None
        # A new first message could belong anywhere, so only the whole thread can place it.
        if is_part and not replace and given and history.holds(given[0]):
            stored = history.ending(given)
        else:
            stored = history.messages()
        if not replace:
            wanted = ordering.merge(stored, session.messages)
        elif session._loaded_ids is None:
            wanted = list(session.messages)
        else:
            wanted = ordering.replace_part(stored, session.messages, session._loaded_ids)
        with _noting_change(con, session.id):
            _update_fields(con, thread, session)
            _update_messages(con, thread, stored, wanted, rewind=replace)
        return bool({m.message_id for m in stored} - {m.message_id for m in wanted})


def append(connection: Connection, session: ChatSession) -> tuple[ChatMessage, ...]:
    """Add the session's messages after all that is stored. Returns them as stored."""
    given = [message.message_id for message in session.messages]
    with connection.write() as con:
        reader = Reader(con, connection.tables())
        if (thread := reader.thread(session.id)) is None:
            return tuple(_create(con, session))
        stored = reader.history(session.id).ending(given)
        known = {message.message_id: message for message in stored}
        wanted = list(stored)
        for message in session.messages:
            if (old := known.get(message.message_id)) is None:
                wanted.append(message)
            elif old != dataclasses.replace(message, created_at=old.created_at):
                raise ConflictError(f"message id {old.message_id!r} is taken by another message")
        with _noting_change(con, session.id):
            written = {m.message_id: m for m in _update_messages(con, thread, stored, wanted)}
    return tuple(written[key] for key in given)


def pop(connection: Connection, session_id: str) -> ChatMessage | None:
    with connection.write() as con:
        reader = Reader(con, connection.tables())
        thread = reader.thread(session_id)
        if thread is None or not (last := reader.history(session_id).messages(1)):
            return None
        stored = reader.history(session_id).ending([last[0].message_id])
        with _noting_change(con, session_id):
            _update_messages(con, thread, stored, stored[:-1], rewind=True)
        return stored[-1]


@contextmanager
def _noting_change(con: sqlite3.Connection, session_id: str) -> Iterator[None]:
    changes = con.total_changes
    yield
    if con.total_changes != changes:
        writing.set_side(con, session_id, updated_at=times.to_app(datetime.now(UTC)))


def _create(con: sqlite3.Connection, session: ChatSession) -> list[ChatMessage]:
    updated_at = session.updated_at or datetime.now(UTC)
    default = updated_at.replace(microsecond=0)
    messages = ordering.dated(session.messages, (), default)
    created_at = session.created_at or min([default, *(m.created_at or default for m in messages)])
    thread = Thread(
        session.id,
        session.title or "",
        session.chapter_ref,
        pinned=False,
        created_at=created_at,
        last_message_at=writing.last_visible_time(messages) or created_at,
    )
    writing.insert_thread(con, thread, messages)
    writing.set_side(
        con,
        session.id,
        model=session.model,
        provider=session.provider,
        updated_at=times.to_app(updated_at),
        title_change=_title_change(session),
    )
    return messages


def _update_messages(
    con: sqlite3.Connection,
    thread: Thread,
    stored: Sequence[ChatMessage],
    wanted: Sequence[ChatMessage],
    *,
    rewind: bool = False,
) -> list[ChatMessage]:
    """Returns `wanted`, dated. Only `rewind` lets the thread's `last_message_at` go back."""
    messages = ordering.dated(wanted, stored, times.resolve(None))
    writing.write_messages(con, thread.thread_id, stored, messages)
    latest = writing.last_visible_time(messages)
    if latest != writing.last_visible_time(stored):
        latest = latest or thread.created_at
        moment = latest if rewind else max(latest, thread.last_message_at)
        writing.set_last_message_at(con, thread.thread_id, moment)
    return messages


def _update_fields(con: sqlite3.Connection, thread: Thread, session: ChatSession) -> None:
    _retitle(con, session)
    if session.chapter_ref not in (None, thread.chapter_ref):
        con.execute(
            "UPDATE amicus_threads SET chapter_ref = ? WHERE thread_id = ?",
            (session.chapter_ref, session.id),
        )
    writing.set_side(con, session.id, model=session.model, provider=session.provider)


def _retitle(con: sqlite3.Connection, session: ChatSession) -> None:
    """Apply the caller's change of title once, so that saving again never undoes a rename."""
    if session.title is None or (change := _title_change(session)) is None:
        return
    query = "SELECT 1 FROM amicus_pipeline_sessions WHERE thread_id = ? AND title_change = ?"
    if not con.execute(query, (session.id, change)).fetchone():
        writing.choose_title(con, session.id, session.title)
        writing.set_side(con, session.id, title_change=change)


def _title_change(session: ChatSession) -> str | None:
    if session.title in (None, session._loaded_title):
        return None
    change = json.dumps([session._loaded_title, session.title])
    return hashlib.sha256(change.encode()).hexdigest()[:16]
