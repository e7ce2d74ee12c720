"""Which stored conversation an imported one is, and which stored message each of its own is."""

import hashlib
import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace

from amicus.chats.model import forms
from amicus.chats.model.objects import ChatMessage, ChatSession, is_visible
from amicus.chats.transfer.records import Record, derived_id

Pairs = list[ChatMessage | None]  # For each imported message, the stored one that it is.

_UUID = re.compile(r"[\da-f]{8}-[\da-f]{4}-(\d)[\da-f]{3}-[\da-f]{4}-[\da-f]{12}", re.IGNORECASE)


def thread_ids(record: Record) -> list[str]:
    """The ids under which the conversation may be stored, in order of preference.

    After its own come digests of ever longer beginnings of its text. So it keeps its id as it
    grows, and of many conversations that begin alike each soon reaches a free one.
    """
    session = record.session
    if _UUID.fullmatch(session.id) or not session.messages:
        return [session.id]
    turns = [f"{m.role}\0{_form(m) or ''}\0{m.content}".encode() for m in session.messages]
    asked = next((n for n, m in enumerate(session.messages, 1) if m.role == "user"), 1)
    if session.messages[asked - 1].role == "assistant":  # A reply may yet grow.
        opening = len(turns[0]) - len(session.messages[0].content.encode())
    else:
        opening = len(b"\0".join(turns[:asked]))
    text = b"\0".join(turns)
    cuts = [opening, *(opening + 2**power for power in range(4, 32))]
    beginnings = [text[:cut] for cut in cuts if cut < len(text)] + [text]
    derived = [derived_id(session.id, hashlib.sha256(each).hexdigest()) for each in beginnings]
    return [session.id, *derived] if session.id else derived


def pair(record: Record, stored: ChatSession) -> Pairs:
    """By id where the file gives one, else by words, else by place."""
    given = record.session.messages
    free = {message.message_id: message for message in stored.messages}
    pairs: Pairs = [None] * len(given)

    def waiting() -> Iterator[tuple[int, ChatMessage]]:
        return ((n, message) for n, message in enumerate(given) if pairs[n] is None)

    def namesake(message: ChatMessage) -> ChatMessage | None:
        key = message.message_id  # Under the second, if another thread had the first.
        return free.get(key) or free.get(derived_id(stored.id, key))

    for n, message in waiting():
        if (old := namesake(message)) and (
            message.message_id not in record.unnamed or _said(old) == _said(message)
        ):
            pairs[n] = free.pop(old.message_id)
    by_words: dict[object, deque[str]] = defaultdict(deque)
    for old in free.values():
        by_words[_said(old)].append(old.message_id)
    for n, message in waiting():
        if message.message_id in record.unnamed and (alike := by_words[_said(message)]):
            pairs[n] = free.pop(alike.popleft())
    keys = [None, *(message.message_id for message in stored.messages)]
    following = dict(zip(keys, stored.messages, strict=False))
    for n, message in waiting():
        before = pairs[n - 1] if n else None
        old = following.get(before.message_id if before else None) if before or not n else None
        is_unnamed = message.message_id in record.unnamed
        if not (old and old.message_id in free and agree(old, message)):
            old = namesake(message)  # Its text was changed after an earlier import.
            old = old if old and _form(old) == _form(message) else None
        if old and (is_unnamed or _is_derived(old.message_id)):
            pairs[n] = free.pop(old.message_id)
    return pairs


def is_same(record: Record, stored: ChatSession, pairs: Pairs) -> bool:
    """Whether `stored` is this conversation, and not another that came to have the same id."""
    session = record.session
    if _UUID.fullmatch(session.id) or not (session.messages and stored.messages):
        return True
    started_apart = session.created_at not in (None, stored.created_at)
    both = [(old, new) for old, new in zip(pairs, session.messages, strict=True) if old]
    clashes = any(not agree(old, new) and new.message_id not in record.unnamed for old, new in both)
    if not session.id:  # Then one of the two must be the beginning of the other.
        in_step = all(old is each for old, each in zip(pairs, stored.messages, strict=False))
        return in_step and not (clashes or started_apart)
    agrees = any(is_visible(new) and agree(old, new) for old, new in both)
    is_counter = session.id.isdigit()  # Every device has a session 1.
    if clashes:
        return agrees and not (started_apart or is_counter)
    if all(pairs) or len(both) == len(stored.messages):
        return True
    if is_counter:
        return agrees and session.created_at == stored.created_at
    return agrees or not started_apart


def completed(old: ChatMessage, new: ChatMessage) -> ChatMessage:
    """The stored message, with whatever more of it the file has."""
    old = replace(old, imported_from=old.imported_from or new.imported_from)
    if not _extends(new, old):
        return old
    same = _said(old) == _said(new)
    return replace(
        old,
        content=new.content,
        form=old.form if same else new.form,
        citations=old.citations or new.citations,
        follow_ups=old.follow_ups or new.follow_ups,
    )


def agree(one: ChatMessage, other: ChatMessage) -> bool:
    return _extends(one, other) or _extends(other, one)


def _extends(whole: ChatMessage, part: ChatMessage) -> bool:
    """Whether they are equal, or `part` is a reply that was saved while `whole` was arriving."""
    if whole.role != part.role or _form(part) not in (None, _form(whole)):
        return False
    if part.role == "assistant":
        return whole.content.startswith(part.content)
    return whole.content == part.content


def _said(message: ChatMessage) -> tuple[str, str, str | None]:
    return message.role, message.content, _form(message)


def _form(message: ChatMessage) -> str | None:
    """What it holds beside its role and words, whatever the order of keys and the null ones."""
    if message.form is None:
        return None
    item, _ = forms.parse(message.form)
    rest = {key: value for key, value in item.items() if key != "role" and value not in (None, "")}
    return json.dumps(rest, sort_keys=True) if rest else None


def _is_derived(message_id: str) -> bool:
    found = _UUID.fullmatch(message_id)
    return found is not None and found[1] == "5"
