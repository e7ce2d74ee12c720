"""Our own JSON, as we export it and as a harness may write it."""

from amicus import limits
from amicus.chats.transfer.formats.fields import Object, Tally, an_id
from amicus.errors import LimitError

_SESSION_SPELLINGS = {
    "id": ("sessionId", "session_id", "thread_id"),
    "createdAt": ("created_at", "timestamp"),
    "updatedAt": ("updated_at",),
    "lastMessageAt": ("last_message_at",),
    "chapterRef": ("chapter_ref",),
}
_MESSAGE_SPELLINGS = {
    "id": ("message_id",),
    "createdAt": ("created_at", "timestamp"),
    "followUps": ("follow_ups",),
    "citations": (),
    "importedFrom": (),
}
_OURS = {*_MESSAGE_SPELLINGS, *(key for keys in _MESSAGE_SPELLINGS.values() for key in keys)}
_API_KEYS = ("tool_calls", "tool_call_id", "function_call", "refusal", "audio", "reasoning_content")


def is_message(value: object) -> bool:
    return isinstance(value, dict) and "role" in value and bool({"content", *_API_KEYS} & {*value})


def recognises(session: Object) -> bool:
    messages = session.get("messages")
    return (
        an_id(_respelled(session, _SESSION_SPELLINGS).get("id")) is not None
        and isinstance(messages, list)
        and (not messages or any(map(is_message, messages)))
    )


def read(session: Object, left_out: Tally, *, whole: bool = False) -> Object:
    """`whole` keeps every key of a message. Otherwise a plain one's unknown keys are ignored."""
    _check_nesting(session)
    session = _respelled(session, _SESSION_SPELLINGS)
    if not isinstance(values := session.get("messages"), list):
        return session
    return session | {
        "messages": [_message(v, whole) if isinstance(v, dict) else v for v in values]
    }


def too_deep() -> LimitError:
    return LimitError(f"nested deeper than the limit of {limits.IMPORT_NESTING} levels")


def _message(value: Object, whole: bool) -> Object:
    message = _respelled(value, _MESSAGE_SPELLINGS)
    is_item = "type" in value and (whole or "role" not in value)
    is_plain = isinstance(value.get("content"), str) and not (
        any(map(value.get, _API_KEYS)) or value.get("role") == "function"
    )
    if "openai" in value or not (is_item or (is_message(value) and (whole or not is_plain))):
        return message
    # A Responses item needs its id to be sent again.
    item = {k: v for k, v in value.items() if k not in _OURS or (is_item and k == "id")}
    return {key: message.get(key) for key in _MESSAGE_SPELLINGS} | {"openai": item}


def _respelled(value: Object, spellings: dict[str, tuple[str, ...]]) -> Object:
    found = {
        ours: value[other]
        for ours, others in spellings.items()
        for other in reversed(others)
        if value.get(ours) in (None, "") and value.get(other) not in (None, "")
    }
    return value | found


def _check_nesting(session: Object) -> None:
    level: list[object] = [session]
    for _ in range(limits.IMPORT_NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise too_deep()
