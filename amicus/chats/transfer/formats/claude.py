"""Claude's export: a list of messages, which is a tree where they name their parents."""

import re
from itertools import pairwise

from amicus.chats.model import validation
from amicus.chats.transfer.formats import fields
from amicus.chats.transfer.formats.fields import LeftOut, Object, Tally, a_list, a_text, an_object

_BLOCKS = {
    "thinking": LeftOut.REASONING,
    "redacted_thinking": LeftOut.REASONING,
    "tool_use": LeftOut.TOOL,
    "tool_result": LeftOut.TOOL,
    "image": LeftOut.ATTACHMENT,
    "document": LeftOut.ATTACHMENT,
}
# What older exports keep inside an answer's text. A reply may be cut short inside one.
_ASIDES = {
    re.compile(r"<antThinking>.*?(?:</antThinking>\s*|\Z)", re.DOTALL): LeftOut.REASONING,
    re.compile(r"<antArtifact\b.*?(?:</antArtifact>\s*|\Z)", re.DOTALL): LeftOut.TOOL,
    re.compile(r"(?:```\s*)?This block is not supported on your.*(?:\s*```)?\s*"): LeftOut.TOOL,
}


def recognises(chat: Object) -> bool:
    return isinstance(chat.get("chat_messages"), list)


def read(chat: Object, left_out: Tally) -> Object:
    if not isinstance(listed := chat.get("chat_messages"), list):
        raise validation.wrong_type("chat_messages", "a list", listed)
    turns = [an_object(turn, "a message") for turn in listed]
    seen = _last_seen(turns, chat.get("current_leaf_message_uuid"))
    left_out[LeftOut.BRANCH] += len(turns) - len(seen)
    return {
        "id": chat.get("uuid"),
        "title": chat.get("name"),
        "createdAt": fields.time(chat, "created_at"),
        "updatedAt": fields.time(chat, "updated_at"),
        "pinned": bool(chat.get("is_starred")),
        "model": chat.get("model"),
        "provider": "anthropic",
        "messages": [message for turn in seen if (message := _message(turn, left_out))],
    }


def _last_seen(turns: list[Object], leaf: object) -> list[Object]:
    by_age = sorted(turns, key=lambda turn: fields.time(turn, "created_at") or fields.EPOCH)
    by_id = {str(turn.get("uuid")): turn for turn in by_age}
    parents = {key: turn.get("parent_message_uuid") for key, turn in by_id.items()}
    if len(by_id) < len(turns) or not any(str(parent) in by_id for parent in parents.values()):
        return turns
    # A chat that began before exports named parents is a list up to there.
    for earlier, turn in pairwise(turns):
        if "parent_message_uuid" not in turn:
            parents[str(turn.get("uuid"))] = str(earlier.get("uuid"))
    return [by_id[key] for key in fields.branch(parents, leaf)]


def _message(turn: Object, left_out: Tally) -> Object | None:
    content = turn.get("content")
    listed = [{"text": content}] if isinstance(content, str) else a_list(content, "content")
    blocks = [an_object(block, "a content block") for block in listed]
    texts, others = [], Tally()
    for block in blocks:
        if kind := _BLOCKS.get(str(block.get("type"))):
            others[kind] += 1
        elif text := a_text(block.get("text"), "text"):
            texts.append(text)
        elif block.get("type") not in (None, "text", "token_budget"):  # The last never shows.
            others[LeftOut.WIDGET] += 1
    left_out.update(others)
    files = turn.get("files") or turn.get("files_v2")
    left_out[LeftOut.ATTACHMENT] += len(a_list(turn.get("attachments"), "attachments"))
    left_out[LeftOut.ATTACHMENT] += len(a_list(files, "files"))
    # `text` repeats the blocks, with a notice in the place of reasoning and tools.
    if not (texts or others[LeftOut.REASONING] or others[LeftOut.TOOL]):
        texts = [a_text(turn.get("text"), "text")]
    words = "\n\n".join(texts)
    sender = validation.identifier(turn.get("sender"), "sender")
    if not (is_person := sender.strip().lower() == "human"):
        words = fields.without(words, _ASIDES, left_out)
    if not words.strip():
        left_out[LeftOut.EMPTY] += 1
        return None
    return {
        "id": turn.get("uuid"),
        "role": "user" if is_person else sender,
        "content": words,
        "citations": fields.web_sources([block.get("citations") for block in blocks]),
        "createdAt": fields.time(turn, "created_at"),
    }
