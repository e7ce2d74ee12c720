"""Saving one checked session: compare it with what is stored, and write the difference."""

import hashlib
import json
import sqlite3
from datetime import UTC, datetime

from amicus import times
from amicus.chats import ordering, titles, writing
from amicus.chats.models import ChatSession, Thread
from amicus.chats.reading import Reader
from amicus.sqlite.connection import Connection


def save(connection: Connection, session: ChatSession, *, replace: bool = False) -> bool:
    """Returns whether it removed a message."""
    with connection.write() as con:
        reader = Reader(con, connection.tables())
        if (thread := reader.thread(session.id)) is None:
            _create(con, session)
            return False
        changes = con.total_changes
        removed = _update(con, thread, reader.session(thread), session, replace=replace)
        if con.total_changes != changes:
            writing.set_side(con, session.id, updated_at=times.to_app(datetime.now(UTC)))
        return removed


def _create(con: sqlite3.Connection, session: ChatSession) -> None:
    updated_at = session.updated_at or datetime.now(UTC)
    default = updated_at.replace(microsecond=0)
    messages = ordering.dated(session.messages, (), default)
    created_at = session.created_at or min([default, *(m.created_at or default for m in messages)])
    thread = Thread(
        session.id,
        session.title or titles.PLACEHOLDER,
        session.chapter_ref,
        pinned=False,
        created_at=created_at,
        last_message_at=writing.last_visible_time(messages) or created_at,
    )
    writing.insert_thread(con, thread, untitled=session.title is None)
    writing.write_messages(con, session.id, (), messages)
    writing.set_side(
        con,
        session.id,
        model=session.model,
        provider=session.provider,
        updated_at=times.to_app(updated_at),
        title_change=_title_change(session),
    )


def _update(
    con: sqlite3.Connection,
    thread: Thread,
    stored: ChatSession,
    session: ChatSession,
    *,
    replace: bool,
) -> bool:
    _retitle(con, session)
    messages = session.messages if replace else ordering.merge(stored.messages, session.messages)
    messages = ordering.dated(messages, stored.messages, times.resolve(None))
    writing.write_messages(con, session.id, stored.messages, messages)

    latest = writing.last_visible_time(messages)
    if latest != writing.last_visible_time(stored.messages):
        latest = latest or thread.created_at
        moment = latest if replace else max(latest, thread.last_message_at)
        writing.set_last_message_at(con, session.id, moment)
    if session.chapter_ref not in (None, thread.chapter_ref):
        con.execute(
            "UPDATE amicus_threads SET chapter_ref = ? WHERE thread_id = ?",
            (session.chapter_ref, session.id),
        )
    writing.set_side(con, session.id, model=session.model, provider=session.provider)
    return bool({m.message_id for m in stored.messages} - {m.message_id for m in messages})


def _retitle(con: sqlite3.Connection, session: ChatSession) -> None:
    """Apply the caller's change of title once, so that saving again never undoes a rename."""
    if session.title is None or (change := _title_change(session)) is None:
        return
    query = "SELECT 1 FROM amicus_pipeline_sessions WHERE thread_id = ? AND title_change = ?"
    if not con.execute(query, (session.id, change)).fetchone():
        titles.choose(con, session.id, session.title)
        writing.set_side(con, session.id, title_change=change)


def _title_change(session: ChatSession) -> str | None:
    if session.title in (None, session._loaded_title):
        return None
    change = json.dumps([session._loaded_title, session.title])
    return hashlib.sha256(change.encode()).hexdigest()[:16]
