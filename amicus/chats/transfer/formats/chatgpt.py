"""ChatGPT's export: each chat is a tree of nodes, of which the person saw one branch."""

from amicus.chats.model import validation
from amicus.chats.model.objects import APP_ROLES
from amicus.chats.transfer.formats import chatgpt_markers, fields
from amicus.chats.transfer.formats.fields import LeftOut, Object, Tally, a_list, a_text, an_object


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
        if turns[key] and (message := _message(_report(turns[key]) or turns[key], left_out)):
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


def _report(turn: Object) -> Object | None:
    """A research report is an answer that the person saw, kept inside a tool's turn."""
    match turn:
        case {"metadata": {"chatgpt_sdk": {"widget_state": str(state)}}}:
            match chatgpt_markers.decoded(state):
                case {"report_message": dict(report)}:
                    moment = report.get("create_time") or turn.get("create_time")
                    return report | {"author": {"role": "assistant"}, "create_time": moment}
    return None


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
        cited = fields.web_sources([metadata.get("citations"), metadata.get("content_references")])
        text = "\n\n".join(filter(None, texts))
        if (words := chatgpt_markers.as_words(text, left_out, has_sources=bool(cited))).strip():
            moment = fields.time(turn, "create_time")
            return {"role": role, "content": words, "citations": cited, "createdAt": moment}
        left_out[LeftOut.EMPTY] += 1
    return None
