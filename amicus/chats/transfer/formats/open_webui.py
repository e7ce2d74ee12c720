"""Open WebUI's export: a chat with a tree of messages, alone or in a row of its database."""

import re

from amicus.chats.transfer.formats import fields
from amicus.chats.transfer.formats.fields import LeftOut, Object, Tally, a_list, a_text, an_object
from amicus.errors import InvalidInputError

# It keeps these inside a reply's text, and shows them folded.
_FOLDED = re.compile(
    r'<details type="(reasoning|tool_calls|code_interpreter)".*?(?:</details>\s*|\Z)', re.DOTALL
)


def recognises(row: Object) -> bool:
    match row:
        case {"history": {"messages": dict()}} | {"chat": {"history": {"messages": dict()}}}:
            return True
        case {"chat": {"messages": list(), "models": _}}:
            return True
    return False


def read(row: Object, left_out: Tally) -> Object:
    if not recognises(row):
        raise InvalidInputError("history.messages is missing")
    chat = an_object(row.get("chat"), "chat") or row
    messages, model = [], next(iter(a_list(chat.get("models"), "models")), None)
    for turn in _last_seen(chat, left_out):
        if message := _message(turn, left_out):
            messages.append(message)
            model = turn.get("model") or model
    return {
        # The first message's id is the same in every export, whichever branch is current.
        "id": row.get("id") or chat.get("id") or next(iter(_by_age(chat)), None),
        "title": row.get("title") or chat.get("title"),
        "createdAt": fields.time(row, "created_at") or fields.time(chat, "timestamp"),
        "updatedAt": fields.time(row, "updated_at"),
        "pinned": bool(row.get("pinned")),
        "model": model,
        "messages": messages,
    }


def _by_age(chat: Object) -> dict[str, Object]:
    tree = an_object(an_object(chat.get("history"), "history").get("messages"), "history.messages")
    turns = [an_object(turn, "a message") | {"id": key} for key, turn in tree.items()]
    turns.sort(key=lambda t: (bool(t.get("parentId")), fields.time(t, "timestamp") or fields.EPOCH))
    return {turn["id"]: turn for turn in turns}


def _last_seen(chat: Object, left_out: Tally) -> list[Object]:
    if not (turns := _by_age(chat)):
        return [an_object(turn, "a message") for turn in a_list(chat.get("messages"), "messages")]
    parents = {key: turn.get("parentId") for key, turn in turns.items()}
    seen = fields.branch(parents, chat["history"].get("currentId"))
    left_out[LeftOut.BRANCH] += len(turns) - len(seen)
    return [turns[key] for key in seen]


def _message(turn: Object, left_out: Tally) -> Object | None:
    content = turn.get("content")
    text = _text_of(content) if isinstance(content, list) else a_text(content, "content")
    if turn.get("role") == "assistant":
        kinds = _FOLDED.findall(text)
        left_out.update(LeftOut.REASONING if k == "reasoning" else LeftOut.TOOL for k in kinds)
        text = _FOLDED.sub("", text) or _output(turn)
    left_out[LeftOut.ATTACHMENT] += len(a_list(turn.get("files"), "files"))
    if not text.strip():
        left_out[LeftOut.EMPTY] += 1
        return None
    moment = fields.time(turn, "timestamp")
    return {"id": turn.get("id"), "role": turn.get("role"), "content": text, "createdAt": moment}


def _output(turn: Object) -> str:
    """A reply may be kept as Responses items alone."""
    items = (an_object(item, "an output item") for item in a_list(turn.get("output"), "output"))
    said = (item.get("content") for item in items if item.get("type") == "message")
    return _text_of([part for parts in said for part in a_list(parts, "content")])


def _text_of(parts: list[object]) -> str:
    texts = (a_text(an_object(part, "a part").get("text"), "text") for part in parts)
    return "\n\n".join(filter(None, texts))
