"""Rows into objects. A bad row is logged by key and left out."""

import json
import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, TypeVar

from amicus import times
from amicus.chats.model import cells, validation
from amicus.chats.model.objects import Message, Thread

log = logging.getLogger(__name__)

T = TypeVar("T")
Row = tuple[Any, ...]
Form = tuple[str | None, str | None]  # A message's `form` and `imported_from`.

MESSAGES = """
SELECT
    amicus_messages.message_id, amicus_messages.thread_id, amicus_messages.role,
    amicus_messages.content, amicus_messages.citations_json, amicus_messages.follow_ups_json,
    amicus_messages.created_at
FROM amicus_messages"""

SIDE_MESSAGES = """
SELECT
    message_id, thread_id, role, content, citations_json, follow_ups_json, created_at,
    after_message_id
FROM amicus_pipeline_messages
WHERE thread_id = ?"""


def fetch(con: sqlite3.Connection, query: str, *parameters: str | int | None) -> list[Row]:
    """Text arrives as bytes, so that one cell of invalid UTF-8 cannot fail the whole query."""
    factory, con.text_factory = con.text_factory, bytes
    try:
        return con.execute(query, parameters).fetchall()
    finally:
        con.text_factory = factory


def instant(cell: bytes) -> datetime:
    return times.parse(cell.decode())


def threads_from(rows: Iterable[Row]) -> Iterator[Thread]:
    return _good(rows, _thread, "amicus_threads")


def messages_from(rows: Iterable[Row]) -> Iterator[Message]:
    return _good(rows, _message, "amicus_messages")


def side_messages_from(rows: Iterable[Row]) -> Iterator[tuple[str | None, Message]]:
    return _good(rows, _side_message, "amicus_pipeline_messages")


def forms_from(rows: Iterable[Row]) -> Iterator[tuple[str, Form]]:
    return _good(rows, _form, "amicus_pipeline_forms")


def _good(rows: Iterable[Row], build: Callable[[Row], T], table: str) -> Iterator[T]:
    for row in rows:
        try:
            yield build(row)
        except (ValueError, TypeError, RecursionError) as error:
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


def _form(row: Row) -> tuple[str, Form]:
    message_id, cell = map(_text, row)
    return message_id, cells.form_from(cell)
