"""Successive versions of a session, at a cost that goes by what changed between them.

A streaming reply gives a new version for every token, of which all but the last message are the
very objects that the previous version held.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, count
from operator import is_not

from amicus.chats.model import validation
from amicus.chats.model.objects import ChatMessage, ChatSession
from amicus.errors import InvalidInputError

_FIELDS = ("title", "model", "provider", "chapter_ref")


@dataclass(frozen=True, slots=True, eq=False)
class Version:
    """The messages as the caller gave them, the checked session, and its messages' ids."""

    given: Sequence[ChatMessage]
    session: ChatSession
    ids: frozenset[str]

    def covers(self, old: "Version") -> bool:
        """Whether saving this one makes it needless to save `old`."""
        if any(getattr(old.session, name) and not getattr(self.session, name) for name in _FIELDS):
            return False
        return old.ids is self.ids or old.ids <= self.ids


def check(session: ChatSession, previous: Version | None) -> Version:
    """Validate the session, passing over the messages that `previous` has already checked."""
    if previous and (version := _check_end(session, previous)):
        return version
    checked = validation.session(session)
    return Version(session.messages, checked, frozenset(_ids(checked.messages)))


def since(session: ChatSession, saved: ChatSession) -> ChatSession:
    """As a partial session: the messages that differ from `saved`, and one before them."""
    start = max(_shared(session.messages, saved.messages) - 1, 0)
    return replace(session, messages=session.messages[start:], _loaded_ids=frozenset())


def _check_end(session: ChatSession, previous: Version) -> Version | None:
    """None if something is wrong: the whole check then names the message by its number."""
    if not isinstance(session.messages, tuple):
        return None
    start = _shared(session.messages, previous.given)
    try:
        end = validation.session(replace(session, messages=session.messages[start:]))
    except InvalidInputError:
        return None
    messages = list(previous.session.messages)
    same_ids = _ids(messages[start:]) == _ids(end.messages)
    messages[start:] = end.messages
    ids = previous.ids if same_ids else frozenset(_ids(messages))
    if len(ids) < len(messages):
        return None
    return Version(session.messages, replace(end, messages=messages), ids)


def _shared(new: Sequence[ChatMessage], old: Sequence[ChatMessage]) -> int:
    """How many messages at the start are known to be the same. It may say too few."""
    all_but_last = max(min(len(new), len(old)) - 1, 0)
    if new[:all_but_last] == old[:all_but_last]:  # Quick, as tuples try identity first.
        return all_but_last
    return next(compress(count(), map(is_not, new, old)), 0)


def _ids(messages: Sequence[ChatMessage]) -> list[str]:
    return [message.message_id for message in messages]
