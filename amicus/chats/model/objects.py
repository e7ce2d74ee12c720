"""The frozen objects that go in and come out. Times are aware and in UTC."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import datetime
from typing import Any, Self
from uuid import uuid4

from amicus.chats.model import forms, tool_calls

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
    """A message of a session, in any role. It stays the same message while its id does.

    `content` is its words. `form` is the rest of what `from_openai` was given, such as tool calls
    and images: carry it along, and read it with `to_openai`. `imported_from` names the format of
    the import that brought an answer from another product, such as `ChatGPT`.
    """

    role: str
    content: str
    _: KW_ONLY
    message_id: str = field(default_factory=new_id)
    citations: Sequence[Citation] = ()
    follow_ups: Sequence[str] = ()
    created_at: datetime | None = None
    form: str | None = None
    imported_from: str | None = None

    def __post_init__(self) -> None:
        _freeze(self, "citations")
        _freeze(self, "follow_ups")

    @classmethod
    def from_openai(cls, message: object, *, message_id: str | None = None) -> Self:
        """From a chat-completions message or Responses item: a dictionary, or a client's object."""
        role, words, form = forms.split(message)
        key = new_id() if message_id is None else message_id
        return cls(role, words, message_id=key, form=form)

    @classmethod
    def from_stored(
        cls, message: Message, form: str | None = None, imported_from: str | None = None
    ) -> Self:
        """From a row of the chat tables, and what is stored beside it."""
        return cls(
            message.role,
            message.content,
            message_id=message.message_id,
            citations=message.citations,
            follow_ups=message.follow_ups,
            created_at=message.created_at,
            form=form,
            imported_from=imported_from,
        )

    def to_openai(self) -> dict[str, Any]:
        """What `from_openai` was given, with the message's present role and words."""
        return forms.join(self.role, self.content, self.form)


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
    # The messages that `load(last=N)` gave, which are all that a save may remove. None if whole.
    _loaded_ids: frozenset[str] | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        _freeze(self, "messages")

    def with_message(self, message: ChatMessage) -> Self:
        """A copy with `message` at the end, or in the place of the one that has its id."""
        messages, key = list(self.messages), message.message_id
        if messages and messages[-1].message_id == key:  # A streaming reply, for every token.
            messages[-1] = message
        elif key in (ids := [each.message_id for each in messages]):
            messages[ids.index(key)] = message
        else:
            messages.append(message)
        return replace(self, messages=messages)

    def to_openai(self, *, paired: bool = False) -> list[Any]:
        """The messages as dictionaries, typed loosely so that any client's signature takes them.

        `paired` leaves out each tool call that lacks its result and each result that lacks its
        call, as after `load(last=N)` or a crash. An API would refuse those, and the id of a
        reply whose reasoning was cut off.
        """
        items = [message.to_openai() for message in self.messages]
        return tool_calls.paired(items) if paired else items


def is_visible(message: ChatMessage | Message) -> bool:
    """Whether it belongs in the app's table. A blank message there fails every later question."""
    return message.role in APP_ROLES and bool(message.content.strip())


def _freeze(owner: object, name: str) -> None:
    # The caller may go on changing its list while an autosave waits.
    if isinstance(value := getattr(owner, name), list):
        object.__setattr__(owner, name, tuple(value))
