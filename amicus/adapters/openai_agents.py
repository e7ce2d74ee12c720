"""A `Session` for the OpenAI Agents SDK. Install `amicus-pipeline[agents]` to use it."""

import asyncio
from contextlib import suppress
from typing import Any, cast

from amicus.chats.model import validation
from amicus.chats.model.objects import ChatMessage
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


class AmicusSession:
    """An agent's history, kept as the thread `session_id` of an open `db`.

    Each call is one transaction, run in a worker thread. A cancelled write finishes before the
    cancellation is raised, so it cannot land after a later one.
    """

    def __init__(
        self,
        db: Database,
        session_id: str,
        session_settings: SessionSettings | dict[str, Any] | None = None,
    ) -> None:
        self._sessions = db.sessions
        self.session_id = validation.identifier(session_id, "session_id")
        self.session_settings: SessionSettings | None = coerce_session_settings(
            session_settings or SessionSettings()
        )

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The latest `limit` items, oldest first. The default is the settings' limit, or all."""
        limit = resolve_session_limit(limit, self.session_settings)
        # A negative limit means none, as in the SDK's SQLiteSession.
        last = None if limit is None or limit < 0 else limit

        def read() -> list[TResponseInputItem]:
            session = self._sessions.load(self.session_id, last)
            return [_item(message) for message in session.messages] if session else []

        return await asyncio.to_thread(read)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        def add() -> None:
            self._sessions.append(self.session_id, *map(ChatMessage.from_openai, items))

        await await_session_mutation(asyncio.to_thread(add))

    async def pop_item(self) -> TResponseInputItem | None:
        popping = asyncio.to_thread(self._sessions.pop, self.session_id)
        message = await await_session_mutation(popping)
        return None if message is None else _item(message)

    async def clear_session(self) -> None:
        """Delete the thread. The next `add_items` starts it again."""
        with suppress(NotFoundError):
            await await_session_mutation(asyncio.to_thread(self._sessions.delete, self.session_id))


def _item(message: ChatMessage) -> TResponseInputItem:
    return cast(TResponseInputItem, message.to_openai())
