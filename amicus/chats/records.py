"""Reading an import file: bytes into JSON values, and a JSON value into a checked session."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID, uuid5

from amicus import limits, times
from amicus.chats import cells, titles, validation
from amicus.chats.models import ChatMessage, ChatSession
from amicus.errors import FileError, InvalidInputError, LimitError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# A smaller number is in seconds: as milliseconds it would be before March 1973.
FIRST_MILLISECOND = 10**11

# Changing this would make a second import of an old file add its messages again.
_ID_NAMESPACE = UUID("5d0c6f1e-8a53-4b7e-9c41-2f6b7a90d3e8")
_WHOLE_OBJECT_LINE = re.compile(r"^\{.*\}[ \t]*$", re.MULTILINE)
_NUMBER = re.compile(r"\d{9,}(\.\d+)?")  # Eight digits are an ISO 8601 date.


@dataclass(frozen=True, slots=True)
class Record:
    session: ChatSession
    pinned: bool
    last_message_at: datetime | None


def derived_id(session_id: str, *parts: str | int) -> str:
    return str(uuid5(_ID_NAMESPACE, json.dumps([session_id, *parts])))


def read(path: str | os.PathLike[str]) -> Iterator[tuple[str, Callable[[], Record]]]:
    """Each record's place in the file, and a call that returns it or says what is wrong with it."""
    text = _read_text(Path(path))
    try:
        document = _decode(text)
    except InvalidInputError as error:
        if text.lstrip().startswith("[") or not _WHOLE_OBJECT_LINE.search(text):
            raise type(error)(f"{path}: {error}") from None
        for number, line in enumerate(text.split("\n"), start=1):
            if line.strip():
                yield f"line {number}", partial(_record_from_line, line)
        return
    for number, value in enumerate(document if isinstance(document, list) else [document], 1):
        yield f"record {number}", partial(_record, value)


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            # A pipe has no size to ask for, so the read is bounded too.
            too_large = os.fstat(file.fileno()).st_size > limits.IMPORT_BYTES
            data = b"" if too_large else file.read(limits.IMPORT_BYTES + 1)
    except OSError as error:
        raise FileError(path, str(error.strerror).lower()) from error
    if too_large or len(data) > limits.IMPORT_BYTES:
        raise LimitError(f"{path}: over the import limit of {limits.IMPORT_BYTES // 2**20} MiB")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInputError(
            f"{path}: not UTF-8 text (at byte {error.start}); save it as UTF-8"
        ) from None
    if not text.strip():
        raise InvalidInputError(f"{path}: the file is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode(text: str) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        raise InvalidInputError(
            f"not valid JSON at {line}column {error.colno}: {error.msg.removesuffix(' at')}"
        ) from None
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        raise InvalidInputError("holds a number with too many digits") from None


def _record_from_line(line: str) -> Record:
    return _record(_decode(line.removeprefix("\ufeff")))  # Joined files each bring a BOM.


def _record(value: object) -> Record:
    if not isinstance(value, dict):
        raise validation.wrong_type("a session", "an object", value)
    session_id = validation.identifier(_id(value.get("id")), "the session's id")
    try:
        _check_nesting(value)
        title = validation.optional_text(value.get("title"), "title")
        if title == titles.PLACEHOLDER and not _flag(value, "titleChosen"):
            title = None
        session = ChatSession(
            id=session_id,
            title=title,
            messages=_messages(session_id, value.get("messages")),
            model=validation.optional_text(value.get("model"), "model"),
            provider=validation.optional_text(value.get("provider"), "provider"),
            chapter_ref=validation.chapter_ref(value.get("chapterRef")),
            created_at=_time(value, "createdAt"),
            updated_at=_time(value, "updatedAt"),
        )
        return Record(session, _flag(value, "pinned"), _time(value, "lastMessageAt"))
    except InvalidInputError as error:
        raise type(error)(f"session {session_id!r}: {error}") from None


def _messages(session_id: str, values: object) -> list[ChatMessage]:
    if not isinstance(values, list):
        raise validation.wrong_type("messages", "a list", values)
    messages = []
    seen: Counter[tuple[str, ...]] = Counter()
    for number, value in enumerate(values, start=1):
        try:
            if not isinstance(value, dict):
                raise validation.wrong_type("a message", "an object", value)
            message = _message(value)
        except InvalidInputError as error:
            raise type(error)(f"message {number}: {error}") from None
        # From its words, not its place: a later export may have lost or gained messages before it.
        has_id = value.get("id") not in (None, "")
        key = (message.message_id,) if has_id else (message.role, message.content)
        seen[key] += 1
        if not has_id or seen[key] > 1:
            message = replace(message, message_id=derived_id(session_id, *key, seen[key]))
        messages.append(message)
    return messages


def _message(value: dict[str, Any]) -> ChatMessage:
    message = ChatMessage(
        validation.identifier(value.get("role"), "role"),
        validation.text(value.get("content"), "content"),
        message_id="absent" if value.get("id") in (None, "") else _id(value["id"]),
        citations=cells.citations_from(value.get("citations")),
        follow_ups=cells.follow_ups_from(value.get("followUps")),
    )
    created_at = _time(value, "createdAt") or _time(value, "timestamp")
    return replace(validation.message(message), created_at=created_at)


def _id(value: Any) -> Any:
    return str(value) if type(value) is int else value  # IndexedDB counts its keys.


def _flag(record: dict[str, Any], name: str) -> bool:
    if (value := record.get(name)) not in (None, True, False):
        raise validation.wrong_type(name, "true or false", value)
    return bool(value)


def _time(record: dict[str, Any], name: str) -> datetime | None:
    if (value := record.get(name)) in (None, ""):
        return None
    try:
        if isinstance(value, str) and not _NUMBER.fullmatch(value.strip()):
            moment = times.parse(value.strip())
            return moment.replace(microsecond=moment.microsecond // 1000 * 1000)
        if not isinstance(value, bool):
            number = float(value)
            milliseconds = number * 1000 if abs(number) < FIRST_MILLISECOND else number
            return EPOCH + timedelta(milliseconds=round(milliseconds))
        raise TypeError
    except (ValueError, TypeError, OverflowError):
        raise InvalidInputError(
            f"{name} is not a time; give epoch milliseconds or ISO 8601"
        ) from None


def _check_nesting(record: dict[str, Any]) -> None:
    level: list[Any] = [record]
    for _ in range(limits.IMPORT_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise _too_deep()


def _too_deep() -> LimitError:
    return LimitError(f"nested deeper than the limit of {limits.IMPORT_NESTING} levels")
