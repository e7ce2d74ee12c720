"""A `Session` for the OpenAI Agents SDK. Install `amicus-pipeline[agents]` to use it."""

import asyncio
from contextlib import suppress
from typing import Any, NamedTuple, cast

from amicus.chats.model import titles, tool_calls, validation
from amicus.chats.model.objects import ChatMessage, ChatSession, Thread
from amicus.errors import NotFoundError
from amicus.store.database import Database

try:
    from agents import TResponseInputItem
    from agents.memory import (
        SessionSettings,
        await_session_mutation,
        coerce_session_settings,
        resolve_session_limit,
    )
except ModuleNotFoundError as error:
    error.add_note("AmicusSession needs the agents extra: pip install 'amicus-pipeline[agents]'")
    raise


class _Cleared(NamedTuple):
    """A thread that `clear_session` deleted, and whether its title was its first question."""

    thread: Thread
    title_was_automatic: bool


class AmicusSession:
    """An agent's history, kept as the thread `session_id` of an open `db`.

    Each call runs in a worker thread. A cancelled write finishes before the
    cancellation is raised, so it cannot land after a later one.
    """

    def __init__(
        self,
        db: Database,
        session_id: str,
        session_settings: SessionSettings | dict[str, Any] | None = None,
    ) -> None:
        self._db = db
        self._cleared: _Cleared | None = None
        self.session_id = validation.identifier(session_id, "session_id")
        self.session_settings: SessionSettings | None = coerce_session_settings(
            session_settings or SessionSettings()
        )

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The latest `limit` items, oldest first. The default is the settings' limit, or all."""
        last = resolve_session_limit(limit, self.session_settings)
        if last is not None and last < 0:  # No limit, as in the SDK's SQLiteSession.
            last = None

        def read() -> list[Any]:
            session = self._db.sessions.load(self.session_id, last)
            items = session.to_openai() if session else []
            # The runner mends a cut that it asked for. Behind a wrapper it cannot see this one.
            is_our_cut = limit is None and len(items) == last
            return tool_calls.without_lost_references(items) if is_our_cut else items

        return await asyncio.to_thread(read)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        def add() -> None:
            messages = [ChatMessage.from_openai(item) for item in items]
            if messages and self._cleared and not self._db.chats.get_thread(self.session_id):
                self._start_again(self._cleared, messages)
            else:
                self._db.sessions.append(self.session_id, *messages)
            if messages:
                self._cleared = None

        await await_session_mutation(asyncio.to_thread(add))

    async def pop_item(self) -> TResponseInputItem | None:
        popping = asyncio.to_thread(self._db.sessions.pop, self.session_id)
        message = await await_session_mutation(popping)
        return None if message is None else cast(TResponseInputItem, message.to_openai())

    async def clear_session(self) -> None:
        """Delete the thread. The next `add_items` starts it again with its title, pin and chapter.

        The SDK compacts a session by clearing it and adding what is left.
        """

        def clear() -> None:
            if thread := self._db.chats.get_thread(self.session_id):
                messages = self._db.chats.list_messages(self.session_id)
                automatic = titles.from_questions(m.content for m in messages if m.role == "user")
                self._cleared = _Cleared(thread, thread.title == (automatic or titles.PLACEHOLDER))
            with suppress(NotFoundError):
                self._db.chats.delete(self.session_id)

        await await_session_mutation(asyncio.to_thread(clear))

    def _start_again(self, cleared: _Cleared, messages: list[ChatMessage]) -> None:
        thread = cleared.thread
        # An automatic title quotes a question, so it suits a summary but not a fresh start.
        is_summary = any(message.to_openai().get("type") == "compaction" for message in messages)
        session = ChatSession(
            id=self.session_id,
            title=thread.title if is_summary or not cleared.title_was_automatic else None,
            messages=messages,
            model=thread.model,
            provider=thread.provider,
            chapter_ref=thread.chapter_ref,
            created_at=thread.created_at,
        )
        self._db.sessions.save(session)
        if thread.pinned:
            self._db.chats.set_pinned(self.session_id, True)
