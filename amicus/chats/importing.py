"""Storing imported records. An import only adds: what is stored already stays as it is."""

import logging
import os
import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from amicus import times
from amicus.chats import ordering, records, titles, writing
from amicus.chats.models import APP_ROLES, ChatMessage, ChatSession, Thread
from amicus.chats.reading import snapshot
from amicus.chats.records import Record
from amicus.errors import ConflictError, InvalidInputError
from amicus.sqlite.connection import Connection

log = logging.getLogger(__name__)

_USUAL_ROLES = {*APP_ROLES, "system", "developer", "tool", "function"}


@dataclass(frozen=True, slots=True)
class ImportReport:
    """Sessions by outcome, the number of messages added, and one line for each skipped record."""

    created: int
    extended: int
    unchanged: int
    messages_added: int
    skipped: tuple[str, ...]


def import_file(connection: Connection, path: str | os.PathLike[str]) -> ImportReport:
    # Closing a second handle on the database would drop SQLite's locks on it.
    if os.access(path, os.F_OK) and Path(path).samefile(connection.path):
        raise InvalidInputError(f"{path}: that is the database itself, not a file of sessions")
    outcomes: Counter[str] = Counter()
    added = 0
    skipped = []
    for place, read_record in records.read(path):
        try:
            outcome, count = _store(connection, read_record())
        except (InvalidInputError, ConflictError) as error:
            skipped.append(f"{place}: {error}")
        else:
            outcomes[outcome] += 1
            added += count
    return ImportReport(
        outcomes["created"], outcomes["extended"], outcomes["unchanged"], added, tuple(skipped)
    )


def _store(connection: Connection, record: Record) -> tuple[str, int]:
    if unusual := {message.role for message in record.session.messages} - _USUAL_ROLES:
        log.warning(
            "session %r has messages in an unusual role, %r; they are kept, but the app shows only"
            " 'user' and 'assistant'",
            record.session.id,
            min(unusual),
        )
    # One transaction for each session, so that the app gets the lock in between.
    with connection.write() as con, snapshot(connection) as reader:
        thread = reader.thread(record.session.id)
        if thread is None:
            return "created", _create(con, record)
        added = _extend(con, record, thread, reader.session(thread))
        return "extended" if added else "unchanged", added


def _create(con: sqlite3.Connection, record: Record) -> int:
    session = record.session
    first_time = next((m.created_at for m in session.messages if m.created_at), None)
    created_at = session.created_at or first_time or session.updated_at or times.resolve(None)
    messages = ordering.dated(list(_with_free_ids(con, session, {})), (), created_at)
    latest = writing.last_visible_time(messages) or created_at
    thread = Thread(
        session.id,
        session.title or titles.PLACEHOLDER,
        session.chapter_ref,
        record.pinned,
        created_at,
        record.last_message_at or max(latest, session.updated_at or latest),
    )
    writing.insert_thread(con, thread, untitled=session.title is None)
    writing.write_messages(con, session.id, (), messages)
    updated_at = times.to_app(session.updated_at) if session.updated_at else None
    writing.set_side(
        con, session.id, model=session.model, provider=session.provider, updated_at=updated_at
    )
    return len(messages)


def _extend(con: sqlite3.Connection, record: Record, thread: Thread, stored: ChatSession) -> int:
    session = record.session
    known = {message.message_id: message for message in stored.messages}
    merged = ordering.merge(stored.messages, list(_with_free_ids(con, session, known)))
    if len(merged) == len(stored.messages):
        return 0
    updated_at = session.updated_at or times.resolve(None)
    messages = ordering.dated(merged, stored.messages, updated_at)
    if session.title:
        titles.suggest(con, session.id, session.title)
    writing.write_messages(con, session.id, stored.messages, messages)
    moments = (
        thread.last_message_at,
        writing.last_visible_time(messages),
        record.last_message_at or session.updated_at,
    )
    writing.set_last_message_at(con, session.id, max(filter(None, moments)))
    writing.set_side(
        con,
        session.id,
        model=stored.model or session.model,
        provider=stored.provider or session.provider,
        updated_at=times.to_app(max(updated_at, stored.updated_at or updated_at)),
    )
    return len(messages) - len(stored.messages)


def _with_free_ids(
    con: sqlite3.Connection, session: ChatSession, known: dict[str, ChatMessage]
) -> Iterator[ChatMessage]:
    """Each message as it is stored already, or else under an id that no other thread uses."""
    query = "SELECT 1 FROM amicus_messages WHERE message_id = ? AND thread_id <> ?"
    for message in session.messages:
        # Looked up even when the id is free: the thread that held it may be gone by now.
        substitute = records.derived_id(session.id, message.message_id)
        if stored := known.get(message.message_id) or known.get(substitute):
            yield stored
        elif con.execute(query, (message.message_id, session.id)).fetchone():
            yield replace(message, message_id=substitute)
        else:
            yield message
