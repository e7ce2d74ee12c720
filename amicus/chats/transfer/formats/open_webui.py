"""Open WebUI's export: a chat with a tree of messages, alone or in a row of its database."""

import re

from amicus.chats.transfer.formats import fields
from amicus.chats.transfer.formats.fields import LeftOut, Object, Tally, a_list, a_text, an_object
from amicus.errors import InvalidInputError

# It keeps these inside a reply's text, and shows them folded.
_FOLDED = {
    re.compile(rf'<details type="{name}".*?(?:</details>\s*|\Z)', re.DOTALL): kind
    for name, kind in [
        ("reasoning", LeftOut.REASONING),
        ("(?:tool_calls|code_interpreter)", LeftOut.TOOL),
    ]
}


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
    if an_object(turn.get("meta"), "meta").get("internal"):
        left_out[LeftOut.HIDDEN] += 1
        return None
    text = _text_of(turn.get("content"), left_out)
    if turn.get("role") == "assistant":
        # A reply is kept as text, as Responses items or as both. Each thing counts once.
        in_text, in_output = Tally(), Tally()
        shown, output = fields.without(text, _FOLDED, in_text), _output(turn, in_output)
        text = shown if shown.strip() else output
        left_out.update(in_text | in_output)
    left_out[LeftOut.ATTACHMENT] += len(a_list(turn.get("files"), "files"))
    sources = a_list(turn.get("sources"), "sources")
    left_out[LeftOut.WIDGET] += sum(not fields.web_sources(source) for source in sources)
    if not text.strip():
        left_out[LeftOut.EMPTY] += 1
        return None
    return {
        "id": turn.get("id"),
        "role": turn.get("role"),
        "content": text,
        "citations": fields.web_sources(sources),
        "followUps": turn.get("followUps"),
        "createdAt": fields.time(turn, "timestamp"),
    }


def _output(turn: Object, left_out: Tally) -> str:
    texts = []
    for value in a_list(turn.get("output"), "output"):
        item = an_object(value, "an output item")
        if item.get("type") == "message":
            texts.append(_text_of(item.get("content"), left_out))
        else:
            left_out[LeftOut.REASONING if item.get("type") == "reasoning" else LeftOut.TOOL] += 1
    return "\n\n".join(filter(None, texts))


def _text_of(content: object, left_out: Tally) -> str:
    if not isinstance(content, list):
        return a_text(content, "content")
    parts = [an_object(part, "a part") for part in content]
    left_out[LeftOut.ATTACHMENT] += sum("text" not in part for part in parts)
    return "\n\n".join(filter(None, (a_text(part.get("text"), "text") for part in parts)))
