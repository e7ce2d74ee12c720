"""The frozen objects that go in and come out. Times are aware and in UTC."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import datetime
from typing import Self
from uuid import uuid4

APP_ROLES = ("user", "assistant")


def new_id() -> str:
    return str(uuid4())


@dataclass(frozen=True, slots=True)
class Citation:
    """A source that a reply drew on."""

    chunk_id: str
    source_type: str
    display_label: str
    scholar_id: str | None = None


@dataclass(frozen=True, slots=True)
class Thread:
    """A conversation without its messages. `model` and `provider` are its session's, if any."""

    thread_id: str
    title: str
    chapter_ref: str | None
    pinned: bool
    created_at: datetime
    last_message_at: datetime
    model: str | None = None
    provider: str | None = None


@dataclass(frozen=True, slots=True)
class Message:
    """A stored message, as the app sees it: its role is `user` or `assistant`."""

    message_id: str
    thread_id: str
    role: str
    content: str
    citations: tuple[Citation, ...]
    follow_ups: tuple[str, ...]
    created_at: datetime


@dataclass(frozen=True, slots=True)
class ChatMessage:
    """A message of a session, in any role. It stays the same message while its id does."""

    role: str
    content: str
    _: KW_ONLY
    message_id: str = field(default_factory=new_id)
    citations: Sequence[Citation] = ()
    follow_ups: Sequence[str] = ()
    created_at: datetime | None = None

    def __post_init__(self) -> None:
        _freeze(self, "citations")
        _freeze(self, "follow_ups")


@dataclass(frozen=True, slots=True, kw_only=True)
class ChatSession:
    """A whole conversation. Its `id` is the thread's. Saving leaves alone a field that is None."""

    id: str = field(default_factory=new_id)
    title: str | None = None
    messages: Sequence[ChatMessage] = ()
    model: str | None = None
    provider: str | None = None
    chapter_ref: str | None = None
    created_at: datetime | None = None
    updated_at: datetime | None = None
    # Lets `save` tell a title that the caller changed from one that is merely out of date.
    _loaded_title: str | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        _freeze(self, "messages")

    def with_message(self, message: ChatMessage) -> Self:
        """A copy with `message` at the end, or in the place of the one that has its id."""
        by_id = {each.message_id: each for each in (*self.messages, message)}
        return replace(self, messages=tuple(by_id.values()))


def _freeze(owner: object, name: str) -> None:
    # The caller may go on changing its list while an autosave waits.
    if isinstance(value := getattr(owner, name), list):
        object.__setattr__(owner, name, tuple(value))
