"""The statements that add, change and remove rows. Each runs in the caller's transaction."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime

from amicus import times
from amicus.chats.model import cells, titles
from amicus.chats.model.objects import ChatMessage, Message, Thread, is_visible
from amicus.errors import ConflictError

# The visible message that a side message follows, and its position.
_Place = tuple[str | None, int]

_INSERT_MESSAGE = """
INSERT INTO amicus_messages (
    message_id, thread_id, role, content, citations_json, follow_ups_json, created_at
) VALUES (?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (message_id) DO NOTHING"""

_PUT_SIDE_MESSAGE = """
INSERT OR REPLACE INTO amicus_pipeline_messages (
    thread_id, message_id, after_message_id, position,
    role, content, citations_json, follow_ups_json, created_at
) VALUES (
    :thread_id, :message_id, :after_message_id, :position,
    :role, :content, :citations_json, :follow_ups_json, :created_at
)"""

_SIDE_PLACE = """
SELECT after_message_id, position FROM amicus_pipeline_messages
WHERE thread_id = ? AND message_id = ?"""

_PUT_FORM = """
INSERT OR REPLACE INTO amicus_pipeline_forms (thread_id, message_id, app_message_id, form_json)
VALUES (?, ?, ?, ?)"""

_DELETE_FORM = "DELETE FROM amicus_pipeline_forms WHERE thread_id = ? AND message_id = ?"

_QUESTIONS = """
SELECT CAST(content AS BLOB) FROM amicus_messages WHERE thread_id = ? AND role = 'user'
ORDER BY created_at, rowid"""

_UNTITLED = "SELECT 1 FROM amicus_pipeline_sessions WHERE thread_id = ? AND untitled"

# Within a second, the rowid is the order of arrival.
_MOVE_TO_END = """
UPDATE amicus_messages SET rowid = (SELECT max(rowid) + 1 FROM amicus_messages)
WHERE message_id = ?"""


def insert_thread(
    con: sqlite3.Connection, thread: Thread, messages: Sequence[ChatMessage] = ()
) -> Thread:
    """Store a new thread with its dated messages. An empty title becomes the automatic one."""
    questions = (message.content for message in messages if message.role == "user")
    title = thread.title or titles.from_questions(questions)
    thread = replace(thread, title=title or titles.PLACEHOLDER)
    added = con.execute(
        "INSERT INTO amicus_threads"
        " (thread_id, title, chapter_ref, pinned, created_at, last_message_at)"
        " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (thread_id) DO NOTHING",
        (
            thread.thread_id,
            thread.title,
            thread.chapter_ref,
            thread.pinned,
            times.to_app(thread.created_at),
            times.to_app(thread.last_message_at),
        ),
    )
    if not added.rowcount:
        raise ConflictError(f"there is already a thread {thread.thread_id!r}")
    if not title:
        set_side(con, thread.thread_id, untitled=1)
    _write_rows(con, thread.thread_id, (), messages)
    return thread


def set_side(con: sqlite3.Connection, thread_id: str, **columns: str | int | None) -> None:
    """Set columns of the thread's side row, if they differ. None leaves one as it is."""
    for column, value in columns.items():
        if value is not None:
            con.execute(
                f"INSERT INTO amicus_pipeline_sessions (thread_id, {column}) VALUES (?, ?)"
                f" ON CONFLICT (thread_id) DO UPDATE SET {column} = excluded.{column}"
                f" WHERE {column} IS NOT excluded.{column}",
                (thread_id, value),
            )


def choose_title(con: sqlite3.Connection, thread_id: str, title: str) -> None:
    con.execute(
        "UPDATE amicus_threads SET title = ? WHERE thread_id = ? AND title <> ?",
        (title, thread_id, title),
    )
    con.execute(
        "UPDATE amicus_pipeline_sessions SET untitled = 0 WHERE thread_id = ? AND untitled",
        (thread_id,),
    )


@contextmanager
def following_first_question(con: sqlite3.Connection, thread_id: str) -> Iterator[None]:
    """Around a change of messages: an automatic title is that of the first question after it."""
    before = _first_question(con, thread_id)
    yield
    after = _first_question(con, thread_id)
    untitled = con.execute(_UNTITLED, (thread_id,)).fetchone()
    if after == before and not (after and untitled):
        return
    old = titles.shorten(before) if before else titles.APP_PLACEHOLDER
    # The flag alone is not enough: the app renames threads and knows nothing of it.
    if con.execute(
        "UPDATE amicus_threads SET title = ? WHERE thread_id = ? AND title IN (?, ?)",
        (
            titles.shorten(after or titles.PLACEHOLDER),
            thread_id,
            old,
            titles.PLACEHOLDER if untitled else old,
        ),
    ).rowcount:
        set_side(con, thread_id, untitled=int(not after))


def _first_question(con: sqlite3.Connection, thread_id: str) -> str | None:
    with closing(con.execute(_QUESTIONS, (thread_id,))) as rows:
        texts = ((text or b"").decode(errors="replace") for (text,) in rows)
        return next(filter(titles.has_words, texts), None)


def set_last_message_at(con: sqlite3.Connection, thread_id: str, moment: datetime) -> None:
    stamp = times.to_app(moment)
    con.execute(
        "UPDATE amicus_threads SET last_message_at = ?"
        " WHERE thread_id = ? AND last_message_at <> ?",
        (stamp, thread_id, stamp),
    )


def insert_message(con: sqlite3.Connection, thread_id: str, message: Message | ChatMessage) -> bool:
    """False if its id is taken."""
    values = (message.message_id, thread_id, *_columns(message).values())
    return con.execute(_INSERT_MESSAGE, values).rowcount == 1


def write_messages(
    con: sqlite3.Connection,
    thread_id: str,
    stored: Sequence[ChatMessage],
    wanted: Sequence[ChatMessage],
) -> None:
    """Turn the thread's `stored` messages into the dated `wanted` ones, and touch no other row.

    Both may be just the thread's end, if they start with the same visible message.
    """
    if list(stored) != list(wanted):
        with following_first_question(con, thread_id):
            _write_rows(con, thread_id, stored, wanted)


def _write_rows(
    con: sqlite3.Connection,
    thread_id: str,
    stored: Sequence[ChatMessage],
    wanted: Sequence[ChatMessage],
) -> None:
    places = _side_places(con, thread_id, stored)
    in_app = [message for message in stored if message.message_id not in places]
    _write_visible(con, thread_id, in_app, _visible(wanted))
    _write_side(con, thread_id, stored, wanted, places)
    _write_forms(con, thread_id, stored, wanted, places)


def last_visible_time(messages: Sequence[ChatMessage]) -> datetime | None:
    return next((message.created_at for message in reversed(_visible(messages))), None)


def _visible(messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    return [message for message in messages if is_visible(message)]


def _columns(message: Message | ChatMessage) -> dict[str, str | None]:
    return {
        "role": message.role,
        "content": message.content,
        "citations_json": cells.citations_json(message.citations),
        "follow_ups_json": cells.follow_ups_json(message.follow_ups),
        "created_at": times.to_app(message.created_at) if message.created_at else None,
    }


def _write_visible(
    con: sqlite3.Connection, thread_id: str, stored: list[ChatMessage], wanted: list[ChatMessage]
) -> None:
    places = {message.message_id: place for place, message in enumerate(stored)}
    gone = places.keys() - {message.message_id for message in wanted}
    con.executemany("DELETE FROM amicus_messages WHERE message_id = ?", ((key,) for key in gone))

    in_order, last_place = True, -1
    for message in wanted:
        if (place := places.get(message.message_id)) is None:
            if not insert_message(con, thread_id, message):
                raise ConflictError(f"message id {message.message_id!r} is taken by another thread")
            in_order = False
            continue
        if message != stored[place]:
            _update(con, stored[place], message)
        in_order, last_place = in_order and place > last_place, place
        if not in_order:
            con.execute(_MOVE_TO_END, (message.message_id,))


def _update(con: sqlite3.Connection, old: ChatMessage, new: ChatMessage) -> None:
    # Column by column, so that a JSON cell of the app's keeps what we could not read in it.
    before = _columns(old)
    changed = {name: value for name, value in _columns(new).items() if value != before[name]}
    if not changed:
        return
    assignments = ", ".join(f"{name} = ?" for name in changed)
    con.execute(
        f"UPDATE amicus_messages SET {assignments} WHERE message_id = ?",
        (*changed.values(), new.message_id),
    )


def _side_places(
    con: sqlite3.Connection, thread_id: str, stored: Sequence[ChatMessage]
) -> dict[str, _Place]:
    # Looked up, since a message that the app has emptied is no longer visible but is still its row.
    keys = (message.message_id for message in stored if not is_visible(message))
    return {key: place for key in keys for place in con.execute(_SIDE_PLACE, (thread_id, key))}


def _write_side(
    con: sqlite3.Connection,
    thread_id: str,
    stored: Sequence[ChatMessage],
    wanted: Sequence[ChatMessage],
    places: dict[str, _Place],
) -> None:
    unclaimed = {m.message_id: m for m in stored if m.message_id in places}
    anchor, position = None, 0
    for message in wanted:
        key = message.message_id
        if is_visible(message):
            anchor, position = key, 0
            continue
        position += 1
        if unclaimed.pop(key, None) != message or places[key] != (anchor, position):
            place = {"after_message_id": anchor, "position": position}
            keys = {"thread_id": thread_id, "message_id": key}
            con.execute(_PUT_SIDE_MESSAGE, {**keys, **place, **_columns(message)})
    con.executemany(
        "DELETE FROM amicus_pipeline_messages WHERE thread_id = ? AND message_id = ?",
        ((thread_id, key) for key in unclaimed),
    )


def _write_forms(
    con: sqlite3.Connection,
    thread_id: str,
    stored: Sequence[ChatMessage],
    wanted: Sequence[ChatMessage],
    places: dict[str, _Place],
) -> None:
    old = ((m.message_id, cells.form_json(m)) for m in stored)
    before = {key: (key not in places, form) for key, form in old if form}
    after = {m.message_id: (is_visible(m), form) for m in wanted if (form := cells.form_json(m))}
    con.executemany(_DELETE_FORM, ((thread_id, key) for key in before.keys() - after.keys()))
    for key, (in_app, form) in after.items():
        if before.get(key) != (in_app, form):
            con.execute(_PUT_FORM, (thread_id, key, key if in_app else None, form))
