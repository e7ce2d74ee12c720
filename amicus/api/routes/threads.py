"""Conversations. These routes exist only with `--chats`."""

from typing import Annotated

from fastapi import Query

from amicus import Database, Message, SearchHit, Thread
from amicus.api import models
from amicus.api.failures import documented
from amicus.api.routes.common import AllUsers, Key, router_for_a_user
from amicus.chats.storage.reading import no_thread
from amicus.chats.store import ChatStore

router = router_for_a_user("/threads", "threads")

_THREAD = "/{thread_id:id}"  # An id may hold slashes, so the routes of its messages come first.


@router.get("")
async def list_threads(
    users: AllUsers,
    key: Key,
    search: Annotated[str, Query(description="List the matches of this text, unless blank.")] = "",
    exact: Annotated[bool, Query(description="Search ignoring nothing but case.")] = False,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> list[Thread] | list[SearchHit]:
    """List threads, pinned first and then latest, or search them. A short page is the last."""
    if not search.strip():
        return await users.read_chats(key, lambda chats: chats.list_threads(limit, offset))
    return await users.read_chats(key, lambda chats: chats.search(search, limit, exact, offset))


@router.post("", status_code=201, responses=documented(409))
async def create_thread(users: AllUsers, key: Key, body: models.NewThread | None = None) -> Thread:
    """Start a thread."""
    return await users.write(key, lambda db: db.chats.create_thread(**dict(body or {})))


@router.delete("", responses=documented(409))
async def clear_threads(users: AllUsers, key: Key) -> models.Deleted:
    """Delete and wipe every thread, and the stored profile. The count of queries stays."""
    return await users.write(key, lambda db: _deleted(db, db.chats.clear(keep_usage=True)))


@router.get(_THREAD + "/messages")
async def list_messages(users: AllUsers, key: Key, thread_id: str) -> list[Message]:
    """List a thread's messages, oldest first."""
    return await users.read_chats(
        key, lambda chats: chats.list_messages(_existing(chats, thread_id).thread_id)
    )


@router.post(_THREAD + "/messages", status_code=201, responses=documented(409))
async def append_message(
    users: AllUsers, key: Key, thread_id: str, body: models.NewMessage
) -> Message:
    """Add a message at the end. Repeating the call with its `message_id` is harmless."""
    return await users.write(key, lambda db: db.chats.append_message(thread_id, **dict(body)))


@router.get(_THREAD)
async def get_thread(users: AllUsers, key: Key, thread_id: str) -> Thread:
    """Give a thread, without its messages."""
    return await users.read_chats(key, lambda chats: _existing(chats, thread_id))


@router.patch(_THREAD, responses=documented(409))
async def update_thread(
    users: AllUsers, key: Key, thread_id: str, body: models.ThreadChange
) -> Thread:
    """Change a thread's title, its pin, or both."""
    return await users.write(key, lambda db: db.chats.update_thread(thread_id, **dict(body)))


@router.delete(_THREAD, responses=documented(409))
async def delete_thread(users: AllUsers, key: Key, thread_id: str) -> models.Deleted:
    """Delete a thread, and wipe its text from the disk."""

    def delete(db: Database) -> models.Deleted:
        db.chats.delete(thread_id)
        return _deleted(db, 1)

    return await users.write(key, delete)


def _existing(chats: ChatStore, thread_id: str) -> Thread:
    if thread := chats.get_thread(thread_id):
        return thread
    raise no_thread(thread_id)


def _deleted(db: Database, threads: int) -> models.Deleted:
    return models.Deleted(threads=threads, wipe_pending=db.chats.wipe_pending())
