"""Messages as the page lays them out: what was said, and what stays folded until it is opened."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from amicus import ChatMessage
from amicus.chats.model import forms, tool_calls
from amicus.chats.model.objects import APP_ROLES, is_visible
from amicus.chats.model.titles import shorten
from amicus.web.markup import PLAIN_ABOVE_CHARACTERS


class Fold(NamedTuple):
    summary: str
    text: str
    is_data: bool = True


class Turn(NamedTuple):
    message: ChatMessage
    is_spoken: bool
    attachments: list[str]
    folds: list[Fold]


def of(messages: Sequence[ChatMessage]) -> Iterator[Turn]:
    tools: dict[str | None, str] = {}  # By the id of the call.
    for message in messages:
        item = message.to_openai()
        calls, attachments = tool_calls.calls(item), forms.attachments(item)
        tools |= {call.call_id: shorten(call.name) for call in calls if call.call_id}
        folds = [Fold(f"Tool call: {shorten(c.name)}", _readable(c.arguments)) for c in calls]
        is_spoken = is_visible(message) or (message.role in APP_ROLES and bool(attachments))
        if not (is_spoken or folds):
            folds = [_aside(message, item, tools.get(tool_calls.answered_id(item)))]
        yield Turn(message, is_spoken, [_attachment(kind) for kind in attachments], folds)


def _aside(message: ChatMessage, item: forms.Item, tool: str | None) -> Fold:
    wordless = message.form is not None and not message.content.strip()
    text = json.dumps(item, ensure_ascii=False) if wordless else message.content
    if message.role in ("tool", "function"):
        return Fold(f"Tool result: {tool}" if tool else "Tool result", _readable(text))
    kind = "reasoning" if item.get("type") == "reasoning" else f"{shorten(message.role)} message"
    summary = f"{kind.capitalize()}, not shown in the app"
    return Fold(summary, _readable(text) if wordless else text, is_data=wordless)


def _readable(text: str) -> str:
    """JSON indented, with its escaped letters spelled out. Other text stays as it is."""
    if len(text) > PLAIN_ABOVE_CHARACTERS or not text.lstrip().startswith(("{", "[")):
        return text
    try:
        indented = json.dumps(json.loads(text), indent=2, ensure_ascii=False, allow_nan=False)
    except (ValueError, RecursionError):
        return text
    return indented.encode(errors="backslashreplace").decode()  # Half of a surrogate pair.


def _attachment(kind: str) -> str:
    """`input_image` and `image_url` as `image`."""
    return shorten(kind.removeprefix("input_").removesuffix("_url").replace("_", " "))
