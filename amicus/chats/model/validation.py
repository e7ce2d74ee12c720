"""What we accept from a caller or a file. Each function returns the value as it will be stored."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from amicus import limits, times
from amicus.chats.model import forms
from amicus.chats.model.objects import APP_ROLES, ChatMessage, ChatSession, Citation
from amicus.errors import InvalidInputError, LimitError

FORM_BYTES = 8 * limits.MESSAGE_BYTES  # Room for photographs, which APIs take as base64.

_OLD_CHAPTER_REF = re.compile(r"\A(\w+):(\d+)\Z")


def text(value: object, name: str, limit: int = limits.MESSAGE_BYTES) -> str:
    """Half a surrogate pair, which a stream cut mid-emoji leaves behind, becomes U+FFFD."""
    if not isinstance(value, str):
        raise wrong_type(name, "text", value)
    try:
        size = len(value.encode())
    except UnicodeEncodeError:
        value = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        size = len(value.encode())
    if size > limit:
        raise _too_large(name, limit)
    return value


def optional_text(value: object, name: str) -> str | None:
    """Blank text counts as none."""
    if value is None:
        return None
    checked = text(value, name)
    return checked if checked.strip() else None


def identifier(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise wrong_type(name, "text", value)
    if len(value) > limits.ID_CHARACTERS:
        raise LimitError(f"{name} is over the limit of {limits.ID_CHARACTERS} characters")
    if not value or text(value, name) != value:  # Mending an id could make two ids one.
        raise InvalidInputError(f"{name} must be valid Unicode, and not empty")
    return value


def count(value: object, name: str) -> int:
    if not isinstance(value, int) or not 0 <= value < 2**62:
        raise InvalidInputError(f"{name} must be a whole number, 0 or more")
    return value


def page(limit: object, offset: object) -> tuple[int, int | None]:
    """Where a page starts and stops. With no limit it has no end."""
    start = count(offset, "offset")
    return start, None if limit is None else start + count(limit, "limit")


def chapter_ref(value: object) -> str | None:
    """`romans:9`, the older spelling, becomes `romans/9`."""
    checked = optional_text(value, "chapter_ref")
    return checked and _OLD_CHAPTER_REF.sub(r"\1/\2", checked)


def body(
    content: object, citations: object, follow_ups: object
) -> tuple[str, tuple[Citation, ...], tuple[str, ...]]:
    """A message's three parts, which share one size limit."""
    words = text(content, "content")
    sources = tuple(_citation(item) for item in _items(citations, "citations"))
    questions = tuple(text(item, "a follow-up") for item in _items(follow_ups, "follow_ups"))
    if sources or questions:
        labels = (f"{c.chunk_id}{c.source_type}{c.display_label}{c.scholar_id}" for c in sources)
        if sum(len(part.encode()) for part in (words, *labels, *questions)) > limits.MESSAGE_BYTES:
            raise _too_large("a message with its citations and follow-ups")
    return words, sources, questions


def message(value: object) -> ChatMessage:
    if isinstance(value, dict):
        raise InvalidInputError(
            "a message must be a ChatMessage, not dict; ChatMessage.from_openai makes one"
        )
    if not isinstance(value, ChatMessage):
        raise wrong_type("a message", "a ChatMessage", value)
    role = identifier(value.role, "role")
    if role.strip().lower() in APP_ROLES:  # Else `User` would be hidden from the app.
        role = role.strip().lower()
    content, citations, follow_ups = body(value.content, value.citations, value.follow_ups)
    form = None
    if value.form is not None:
        form = text(value.form, "what a message holds beside its words", FORM_BYTES)
        # Split again, so that the stored form fits words that have changed.
        role, content, form = forms.split(forms.join(role, content, form))
    return ChatMessage(
        role,
        content,
        message_id=identifier(value.message_id, "message_id"),
        citations=citations,
        follow_ups=follow_ups,
        created_at=_second(value.created_at, "created_at"),
        form=form,
        imported_from=optional_text(value.imported_from, "imported_from"),
    )


def session_id(value: object) -> str:
    if not isinstance(value, ChatSession):
        raise wrong_type("session", "a ChatSession", value)
    return identifier(value.id, "the session's id")


def session(value: ChatSession) -> ChatSession:
    place = f"session {session_id(value)!r}"
    messages: dict[str, ChatMessage] = {}
    for number, item in enumerate(_items(value.messages, "messages"), start=1):
        try:
            checked = message(item)
            if messages.setdefault(checked.message_id, checked) is not checked:
                raise InvalidInputError(f"an earlier message has its id, {checked.message_id!r}")
        except InvalidInputError as error:
            raise type(error)(f"{place}, message {number}: {error}") from None
    return replace(
        value,
        title=optional_text(value.title, "title"),
        messages=tuple(messages.values()),
        model=optional_text(value.model, "model"),
        provider=optional_text(value.provider, "provider"),
        chapter_ref=chapter_ref(value.chapter_ref),
        created_at=_second(value.created_at, "created_at"),
        updated_at=_second(value.updated_at, "updated_at"),
    )


def wrong_type(name: str, wanted: str, value: object) -> InvalidInputError:
    if value is None:
        return InvalidInputError(f"{name} is missing or null; it must be {wanted}")
    return InvalidInputError(f"{name} must be {wanted}, not {type(value).__name__}")


def _citation(value: object) -> Citation:
    if not isinstance(value, Citation):
        raise wrong_type("a citation", "a Citation", value)
    return Citation(
        text(value.chunk_id, "a citation's chunk_id"),
        text(value.source_type, "a citation's source_type"),
        text(value.display_label, "a citation's display_label"),
        None if value.scholar_id is None else text(value.scholar_id, "a citation's scholar_id"),
    )


def _items(value: object, name: str) -> Iterable[object]:
    if isinstance(value, tuple | list):
        return value
    raise wrong_type(name, "a list", value)


def _second(value: object, name: str) -> datetime | None:
    if value is None:
        return None
    if not isinstance(value, datetime):
        raise wrong_type(name, "a datetime", value)
    return times.resolve(value)


def _too_large(name: str, limit: int = limits.MESSAGE_BYTES) -> LimitError:
    return LimitError(f"{name} is over the limit of {limit // 2**20} MiB")
