"""The one importer. It adds and completes messages, and never removes or rewrites one."""

import logging
import os
import sqlite3
import threading
from collections import Counter
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Literal, NamedTuple

from amicus import times
from amicus.chats.model import titles, validation
from amicus.chats.model.objects import APP_ROLES, ChatMessage, ChatSession, Thread
from amicus.chats.saving import ordering
from amicus.chats.storage import writing
from amicus.chats.storage.reading import snapshot
from amicus.chats.transfer import formats, pairing, records, unpacking
from amicus.chats.transfer.formats.fields import LeftOut, Tally, describe
from amicus.chats.transfer.records import Record
from amicus.errors import ConflictError, FileError, InvalidInputError
from amicus.sqlite.connection import Connection

log = logging.getLogger(__name__)

Source = str | os.PathLike[str] | IO[bytes]
Progress = Callable[[int, int], object]

_APP_LISTS = 50  # Threads.
_USUAL_ROLES = {*APP_ROLES, "system", "developer", "tool", "function"}


@dataclass(frozen=True, slots=True)
class ImportReport:
    """Sessions by outcome, the messages added or completed, and what did not come in.

    `skipped` has a line for each record that failed. `left_out` has one for each kind of thing
    that an import does not take, such as "6 messages on other branches". `thread_ids` are the
    threads that it created or extended, and `notes` what else the person should know.
    """

    created: int
    extended: int
    unchanged: int
    messages_added: int
    skipped: tuple[str, ...]
    messages_updated: int = 0
    format: str | None = field(default=None, compare=False)
    left_out: tuple[str, ...] = field(default=(), compare=False)
    thread_ids: tuple[str, ...] = field(default=(), compare=False)
    notes: tuple[str, ...] = field(default=(), compare=False)
    cancelled: bool = False


class _Outcome(NamedTuple):
    """What became of one conversation."""

    kind: Literal["created", "extended", "unchanged"]
    thread_id: str
    added: int = 0
    updated: int = 0


def import_file(
    connection: Connection,
    source: Source,
    name: str | None,
    progress: Progress | None,
    cancel: threading.Event | None,
) -> ImportReport:
    left_out = Tally()
    entries = _entries(connection, source, name, left_out)
    recognised = [formats.recognise(value) for _, value in entries]
    found = list(dict.fromkeys(filter(None, recognised)))
    outcomes: list[_Outcome] = []
    skipped: list[str] = []
    progress = progress or (lambda done, total: None)
    progress(0, len(entries))
    for (place, value), own_format in zip(entries, recognised, strict=True):
        if cancel and cancel.is_set():
            break
        tally = Tally()
        try:
            # The file's format says what is wrong with a record that is in none.
            record = _record(value, own_format or found[0], tally)
            outcomes.append(_store(connection, record, tally))
        except (InvalidInputError, ConflictError) as error:
            skipped.append(f"{place}: {error}")
        else:
            left_out.update(tally)
        progress(len(outcomes) + len(skipped), len(entries))
    kinds = Counter(outcome.kind for outcome in outcomes)
    return ImportReport(
        created=kinds["created"],
        extended=kinds["extended"],
        unchanged=kinds["unchanged"],
        messages_added=sum(outcome.added for outcome in outcomes),
        skipped=tuple(skipped),
        messages_updated=sum(outcome.updated for outcome in outcomes),
        format=", ".join(each.name for each in found) or None,
        left_out=describe(left_out),
        thread_ids=tuple(dict.fromkeys(o.thread_id for o in outcomes if o.kind != "unchanged")),
        notes=_notes(connection) if kinds["created"] else (),
        cancelled=len(outcomes) + len(skipped) < len(entries),
    )


def _notes(connection: Connection) -> tuple[str, ...]:
    with connection.read() as con:
        (threads,) = con.execute("SELECT count(*) FROM amicus_threads").fetchone()
    if threads <= _APP_LISTS:
        return ()
    return (
        f"There are now {threads:,} conversations, and the app lists only the newest {_APP_LISTS}."
        " Pinned ones stay in its list.",
    )


def _entries(
    connection: Connection, source: Source, name: str | None, left_out: Tally
) -> list[unpacking.Entry]:
    name = name or (os.fspath(source) if isinstance(source, str | os.PathLike) else "the file")
    try:
        if not isinstance(source, str | os.PathLike):
            if not (hasattr(source, "read") and isinstance(source.read(0), bytes)):
                raise validation.wrong_type("it", "a path or a binary file", source)
            return unpacking.entries(source, left_out)
        # Closing a second handle on the database would drop SQLite's locks on it.
        if Path(source).samefile(connection.path):
            raise InvalidInputError("that is the database itself, not a file of sessions")
        if Path(source).is_dir():
            raise FileError(name, "is a directory; give the zip, or the JSON files in it")
        with Path(source).open("rb") as file:
            return unpacking.entries(file, left_out)
    except OSError as error:
        raise FileError(name, str(error.strerror or error).lower()) from error
    except InvalidInputError as error:
        raise type(error)(f"{name}: {error}") from None


def _record(value: object, form: formats.Format, left_out: Tally) -> Record:
    if isinstance(value, InvalidInputError):
        raise value
    if not isinstance(value, dict):
        raise validation.wrong_type("a session", "an object", value)
    product = None if form.is_ours else form.name
    return records.checked(form.read(value, left_out), product, left_out)


def _store(connection: Connection, record: Record, left_out: Tally) -> _Outcome:
    thread_ids = pairing.thread_ids(record)
    if unusual := {message.role for message in record.session.messages} - _USUAL_ROLES:
        log.warning(
            "session %r has messages in an unusual role, %r; they are kept, but the app shows only"
            " 'user' and 'assistant'",
            thread_ids[0],
            min(unusual),
        )
    # One transaction for each session, so that the app gets the lock in between.
    with connection.write() as con, snapshot(connection) as reader:
        taken = [thread_id for thread_id in thread_ids if reader.exists(thread_id)]
        for thread in filter(None, map(reader.thread, taken)):
            stored = reader.session(thread)
            pairs = pairing.pair(record, stored)
            if pairing.is_same(record, stored, pairs):
                waits = thread.title == titles.PLACEHOLDER and reader.is_untitled(stored.id)
                if waits and record.session.title:
                    writing.choose_title(con, stored.id, record.session.title)
                return _extend(con, record, thread, stored, pairs, left_out)
        # If none is free, this is the conflict that `_create` reports.
        free = next((key for key in thread_ids if key not in taken), thread_ids[0])
        return _Outcome("created", free, _create(con, record, free))


def _create(con: sqlite3.Connection, record: Record, thread_id: str) -> int:
    session = replace(record.session, id=thread_id)
    first_time = next((m.created_at for m in session.messages if m.created_at), None)
    created_at = session.created_at or first_time or session.updated_at or times.resolve(None)
    given = [_with_free_id(con, thread_id, message, ()) for message in session.messages]
    messages = ordering.dated(given, (), created_at)
    latest = writing.last_visible_time(messages) or created_at
    thread = Thread(
        session.id,
        session.title or "",
        session.chapter_ref,
        record.pinned,
        created_at,
        record.last_message_at or max(latest, session.updated_at or latest),
    )
    writing.insert_thread(con, thread, messages)
    updated_at = times.to_app(session.updated_at) if session.updated_at else None
    writing.set_side(
        con, session.id, model=session.model, provider=session.provider, updated_at=updated_at
    )
    return len(messages)


def _extend(
    con: sqlite3.Connection,
    record: Record,
    thread: Thread,
    stored: ChatSession,
    pairs: pairing.Pairs,
    left_out: Tally,
) -> _Outcome:
    session = record.session
    known = {message.message_id for message in stored.messages}
    given, updated = [], 0
    for old, new in zip(pairs, session.messages, strict=True):
        if old is None:
            given.append(_with_free_id(con, stored.id, new, known))
        else:
            given.append(pairing.completed(old, new))
            updated += given[-1] != old
            left_out[LeftOut.CHANGED] += not pairing.agree(old, new)
    if all(pairs) and not updated:
        return _Outcome("unchanged", stored.id)
    updated_at = session.updated_at or times.resolve(None)
    messages = ordering.dated(ordering.merge(stored.messages, given), stored.messages, updated_at)
    writing.write_messages(con, stored.id, stored.messages, messages)
    moments = (
        thread.last_message_at,
        writing.last_visible_time(messages),
        record.last_message_at or session.updated_at,
    )
    writing.set_last_message_at(con, stored.id, max(filter(None, moments)))
    writing.set_side(
        con,
        stored.id,
        model=stored.model or session.model,
        provider=stored.provider or session.provider,
        updated_at=times.to_app(max(updated_at, stored.updated_at or updated_at)),
    )
    return _Outcome("extended", stored.id, len(messages) - len(stored.messages), updated)


def _with_free_id(
    con: sqlite3.Connection, thread_id: str, message: ChatMessage, known: Container[str]
) -> ChatMessage:
    query = "SELECT 1 FROM amicus_messages WHERE message_id = ?"
    key = message.message_id
    while key in known or con.execute(query, (key,)).fetchone():
        key = records.derived_id(thread_id, key)
    return message if key == message.message_id else replace(message, message_id=key)
