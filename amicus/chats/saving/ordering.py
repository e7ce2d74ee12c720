"""Where a session's messages go among the stored ones, and when they are dated. No SQL here."""

from collections import deque
from collections.abc import Sequence, Set
from dataclasses import replace
from datetime import datetime
from itertools import takewhile

from amicus.chats.model.objects import ChatMessage, is_visible


def merge(stored: Sequence[ChatMessage], given: Sequence[ChatMessage]) -> list[ChatMessage]:
    """Every message of both, as `given` has it. Stored messages keep their order.

    A new message follows its predecessor in `given`, and whatever others added before its time.
    """
    ours = {message.message_id: message for message in given}
    known = {message.message_id for message in stored}
    waiting = deque(stored)
    merged: dict[str, ChatMessage] = {}

    def take() -> None:
        message = waiting.popleft()
        merged[message.message_id] = ours.get(message.message_id, message)

    for message in given:
        if message.message_id in known:
            while message.message_id not in merged:
                take()
            continue
        while waiting and waiting[0].message_id not in ours and _precedes(waiting[0], message):
            take()
        merged[message.message_id] = message
    while waiting:
        take()
    return list(merged.values())


def replace_part(
    stored: Sequence[ChatMessage], given: Sequence[ChatMessage], loaded_ids: Set[str]
) -> list[ChatMessage]:
    """`given` in the place of the messages that were loaded. All others stay."""
    known = {message.message_id for message in stored}
    ours = loaded_ids | {message.message_id for message in given}
    before = list(takewhile(lambda message: message.message_id not in ours, stored))
    after = [message for message in stored[len(before) :] if message.message_id not in ours]
    return merge([*before, *(m for m in given if m.message_id in known), *after], given)


def dated(
    wanted: Sequence[ChatMessage], stored: Sequence[ChatMessage], default: datetime
) -> list[ChatMessage]:
    """Give each message a time, such that the app, which sorts by time, shows this order.

    A stored message keeps its own unless it was moved behind a later one.
    """
    kept = {message.message_id: message.created_at for message in stored}
    ceilings: list[datetime | None] = []
    ceiling = None
    for message in reversed(wanted):
        ceilings.append(ceiling)
        if is_visible(message):
            ceiling = kept.get(message.message_id, ceiling)

    result = []
    floor = None
    for message, ceiling in zip(wanted, reversed(ceilings), strict=True):
        visible = is_visible(message)
        if moment := kept.get(message.message_id):
            if visible and floor and moment < floor.replace(microsecond=0):
                moment = floor
        else:
            moment = message.created_at or default
            if visible or not message.created_at:
                moment = min(moment, ceiling or moment)
                moment = max(moment, floor or moment)
        if visible:
            floor = moment
        unchanged = moment == message.created_at
        result.append(message if unchanged else replace(message, created_at=moment))
    return result


def _precedes(stored: ChatMessage, new: ChatMessage) -> bool:
    return not (stored.created_at and new.created_at) or stored.created_at <= new.created_at
