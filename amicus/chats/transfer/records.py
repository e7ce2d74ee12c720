"""A conversation in our JSON shape, checked, as the session that an import stores."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID, uuid5

from amicus import times
from amicus.chats.model import cells, forms, titles, validation
from amicus.chats.model.objects import ChatMessage, ChatSession
from amicus.chats.transfer.formats import fields
from amicus.chats.transfer.formats.fields import LeftOut, Object, Tally, an_id
from amicus.errors import InvalidInputError

# Changing this would make a second import of an old file add its messages again.
_ID_NAMESPACE = UUID("5d0c6f1e-8a53-4b7e-9c41-2f6b7a90d3e8")


@dataclass(frozen=True, slots=True)
class Record:
    """`session.id` is empty if the file gives none. `unnamed` has the ids that we made up."""

    session: ChatSession
    pinned: bool
    last_message_at: datetime | None
    unnamed: frozenset[str]


def derived_id(session_id: str, *parts: str | int) -> str:
    return str(uuid5(_ID_NAMESPACE, json.dumps([session_id, *parts])))


def checked(value: Object, product: str | None, left_out: Tally) -> Record:
    """`product` is where the answers came from, unless the file is in our own format."""
    session_id = ""
    if (given := an_id(value.get("id"))) is not None or not value.get("messages"):
        session_id = validation.identifier(given, "the session's id")
    try:
        title = validation.optional_text(value.get("title"), "title")
        if title == titles.PLACEHOLDER and not _flag(value, "titleChosen"):
            title = None
        messages, unnamed = _messages(session_id, value, product, left_out)
        session = ChatSession(
            id=session_id,
            title=title,
            messages=messages,
            model=validation.optional_text(value.get("model"), "model"),
            provider=validation.optional_text(value.get("provider"), "provider"),
            chapter_ref=validation.chapter_ref(value.get("chapterRef")),
            created_at=_past(value, "createdAt", left_out),
            updated_at=_past(value, "updatedAt", left_out),
        )
        last_message_at = _past(value, "lastMessageAt", left_out)
        return Record(session, _flag(value, "pinned"), last_message_at, unnamed)
    except InvalidInputError as error:
        raise type(error)(f"session {session_id!r}: {error}" if session_id else error) from None


def _messages(
    session_id: str, session: Object, product: str | None, left_out: Tally
) -> tuple[list[ChatMessage], frozenset[str]]:
    if not isinstance(values := session.get("messages"), list):
        raise validation.wrong_type("messages", "a list", values)
    messages, unnamed = [], set()
    seen: Counter[tuple[str, ...]] = Counter()
    for number, value in enumerate(values, start=1):
        try:
            if not isinstance(value, dict):
                raise validation.wrong_type("a message", "an object", value)
            message = replace(_message(value), created_at=_past(value, "createdAt", left_out))
        except InvalidInputError as error:
            raise type(error)(f"message {number}: {error}") from None
        if product and message.role == "assistant":
            message = replace(message, imported_from=message.imported_from or product)
        # From its words, not its place: a later export may have lost or gained messages before it.
        has_id = an_id(value.get("id")) is not None
        key = (message.message_id,) if has_id else (message.role, message.content)
        seen[key] += 1
        if not has_id or seen[key] > 1:
            message = replace(message, message_id=derived_id(session_id, *key, seen[key]))
            unnamed.add(message.message_id)
        messages.append(message)
    return messages, frozenset(unnamed)


def _message(value: Object) -> ChatMessage:
    form = None
    if (item := value.get("openai")) is not None:
        role, words, form = forms.split(item)
        parts = item.get("content")
        if isinstance(parts, list) and not all(isinstance(part, dict) for part in parts):
            raise InvalidInputError("content must be text or a list of objects")
        value = {"role": role, "content": words} | value
    message_id = an_id(value.get("id"))
    message = ChatMessage(
        validation.identifier(value.get("role"), "role"),
        validation.text(value.get("content"), "content"),
        message_id="absent" if message_id is None else message_id,
        citations=cells.citations_from(value.get("citations")),
        follow_ups=cells.follow_ups_from(value.get("followUps")),
        form=form,
        imported_from=value.get("importedFrom"),
    )
    return validation.message(message)


def _flag(record: Object, name: str) -> bool:
    if (value := record.get(name)) not in (None, True, False):
        raise validation.wrong_type(name, "true or false", value)
    return bool(value)


def _past(record: Object, name: str, left_out: Tally) -> datetime | None:
    """A date in the future would pass to every message appended later, so it counts as none."""
    moment = fields.time(record, name)
    if moment and moment.replace(microsecond=0) > times.resolve(None):
        left_out[LeftOut.FUTURE] += 1
        return None
    return moment
