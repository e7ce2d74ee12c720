"""ChatGPT's export: each chat is a tree of nodes, of which the person saw one branch."""

import re

from amicus.chats.model import validation
from amicus.chats.model.objects import APP_ROLES
from amicus.chats.transfer.formats import fields
from amicus.chats.transfer.formats.fields import LeftOut, Object, Tally, a_list, a_text, an_object

# Private-use characters wrap what ChatGPT draws as a widget. An entity's second item is its name.
_WIDGET = re.compile(
    r'\ue200entity\ue202\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201'
    r"| ?\ue200(?!entity)[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]"
    r"| ?【\d+(?::\d+)?†[^【】]*】"  # An older form of citation.
)


def recognises(chat: Object) -> bool:
    return isinstance(chat.get("mapping"), dict) and bool(
        {"current_node", "create_time", "conversation_id"} & chat.keys()
    )


def read(chat: Object, left_out: Tally) -> Object:
    if not isinstance(mapping := chat.get("mapping"), dict):
        raise validation.wrong_type("mapping", "an object", mapping)
    nodes = {key: an_object(node, "a node") for key, node in mapping.items()}
    turns = {key: an_object(node.get("message"), "a message") for key, node in nodes.items()}
    by_age = sorted(nodes, key=lambda key: fields.time(turns[key], "create_time") or fields.EPOCH)
    seen = fields.branch(
        {key: nodes[key].get("parent") for key in by_age}, chat.get("current_node")
    )
    left_out[LeftOut.BRANCH] += sum(bool(turns[key]) for key in turns.keys() - seen)
    messages, model = [], chat.get("default_model_slug")
    for key in seen:
        if turns[key] and (message := _message(turns[key], left_out)):
            messages.append({"id": key, **message})
            model = (turns[key].get("metadata") or {}).get("model_slug") or model
    return {
        "id": chat.get("conversation_id") or chat.get("id"),
        "title": chat.get("title"),
        "createdAt": fields.time(chat, "create_time"),
        "updatedAt": fields.time(chat, "update_time"),
        "pinned": bool(chat.get("pinned_time") or chat.get("is_starred")),
        "model": model,
        "provider": "openai",
        "messages": messages,
    }


def _message(turn: Object, left_out: Tally) -> Object | None:
    role = an_object(turn.get("author"), "author").get("role")
    content = an_object(turn.get("content"), "content")
    metadata = an_object(turn.get("metadata"), "metadata")
    kind = content.get("content_type", "text")
    parts = a_list(content.get("parts"), "parts")
    if role == "tool" or turn.get("recipient") not in (None, "all"):
        left_out[LeftOut.TOOL] += 1
    elif kind in ("thoughts", "reasoning_recap"):
        left_out[LeftOut.REASONING] += 1
    elif (
        role not in APP_ROLES
        or kind not in ("text", "multimodal_text")
        or metadata.get("is_visually_hidden_from_conversation")
    ):
        left_out[LeftOut.HIDDEN] += parts != [""]  # Every chat starts with an empty one.
    else:
        # What was spoken in voice mode is in a part of its own.
        texts = [a_text(p.get("text") if isinstance(p, dict) else p, "a part") for p in parts]
        pictures = sum(isinstance(part, dict) and not part.get("text") for part in parts)
        attached = a_list(metadata.get("attachments"), "attachments")  # It lists pictures too.
        left_out[LeftOut.ATTACHMENT] += max(pictures, len(attached))
        if (words := _WIDGET.sub(r"\1", "\n\n".join(filter(None, texts)))).strip():
            return {"role": role, "content": words, "createdAt": fields.time(turn, "create_time")}
        left_out[LeftOut.EMPTY] += 1
    return None
