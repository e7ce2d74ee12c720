"""A model API's message, split into its words and its form, and joined again.

An item is a chat-completions message or a Responses item. Its form is the JSON
`{"item": ..., "lengths": [...]}`: the item with each of its texts emptied and, where there are
several, their lengths. The words are kept once, as the message's content, so whoever changes them
changes the item too.
"""

import json
from collections.abc import Mapping
from typing import Any

from amicus.errors import InvalidInputError, LimitError

Item = dict[str, Any]
_Slot = tuple[Item, str]  # A container, and the key of a text in it.

NESTING = 50  # An export adds a few levels, and must stay within an import's limit.

_BETWEEN_TEXTS = "\n\n"
_TEXT_KEYS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}


def split(message: object) -> tuple[str, str, str | None]:
    """Its role, words and form. A message that is only a role and words needs no form."""
    item = _copy(message)
    role = _role(item)
    slots = _slots(item)
    texts = [container[key] for container, key in slots]
    words = _BETWEEN_TEXTS.join(filter(None, texts))
    if item == {"role": role, "content": words}:
        return role, words, None
    for container, key in slots:
        container[key] = ""
    lengths = {"lengths": [len(text) for text in texts]} if len(texts) > 1 else {}
    return role, words, _dump({"item": item, **lengths})


def join(role: str, words: str, form: str | None) -> Item:
    """A new item. Words that no longer fit the form's several texts all go in the first."""
    if form is None:
        return {"role": role, "content": words}
    item, lengths = parse(form)
    if "role" in item:
        item["role"] = role
    if words and not _slots(item):
        _add_slot(item)
    slots = _slots(item)
    if (texts := _cut(words, lengths)) is None or len(texts) != len(slots):
        spare = {id(container) for container, _ in slots[1:]}  # APIs refuse an empty text part.
        parts = _parts(item)
        parts[:] = [part for part in parts if id(part) not in spare]
        slots, texts = slots[:1], [words]
    for (container, key), text in zip(slots, texts, strict=False):
        container[key] = text
    return item


def parse(form: str) -> tuple[Item, list[int]]:
    try:
        match json.loads(form):
            case {"item": dict(item), **rest}:
                lengths = rest.get("lengths", [])
                if isinstance(lengths, list) and all(type(each) is int for each in lengths):
                    return item, lengths
    except (ValueError, RecursionError) as error:
        raise InvalidInputError("form is not JSON") from error
    raise InvalidInputError("form must come from ChatMessage.from_openai")


def attachments(item: Item) -> list[str]:
    """The type of each content part that is not text, such as `image_url`."""
    kinds = (part.get("type") for part in _parts(item) if isinstance(part, dict))
    return [kind for kind in kinds if isinstance(kind, str) and kind not in _TEXT_KEYS]


def _copy(message: object) -> Item:
    try:
        item = json.loads(_dump(message))
    except RecursionError:
        raise _too_deep() from None
    except (TypeError, ValueError) as error:
        raise InvalidInputError(f"a message must be JSON data: {error}") from None
    if not isinstance(item, dict):
        raise InvalidInputError(f"a message must be a dictionary, not {type(message).__name__}")
    level: list[Any] = [item]
    for _ in range(NESTING):
        children = (each.values() if isinstance(each, dict) else each for each in level)
        level = [child for each in children for child in each if isinstance(child, dict | list)]
        if not level:
            return item
    raise _too_deep()


def _too_deep() -> LimitError:
    return LimitError(f"a message is nested past the limit of {NESTING} levels")


def _dump(value: object) -> str:
    return json.dumps(
        value, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_as_data
    )


def _as_data(value: object) -> object:
    """The OpenAI client returns pydantic models, and sends back the fields that were set."""
    if isinstance(value, Mapping):
        return dict(value)
    if dump := getattr(value, "model_dump", None):
        return dump(mode="json", by_alias=True, exclude_unset=True)
    raise TypeError(f"it holds a value of type {type(value).__name__}")


def _role(item: Item) -> str:
    match item:
        case {"role": str(role)} if role:
            if not isinstance(content := item.get("content"), str | list | None):
                kind = type(content).__name__
                raise InvalidInputError(
                    f"content must be text, a list of parts or null, not {kind}"
                )
            return role
        case {"role": _}:
            raise InvalidInputError("role must be text, and not empty")
        case {"type": str(kind)} if kind != "message":
            return "tool" if kind.endswith(("_output", "_response")) else "assistant"
        case {"id": str()} if "content" not in item:  # A reference to an item on the server.
            return "assistant"
        case {"__enc__": _}:  # What the Agents SDK's EncryptedSession stores.
            return "encrypted"
    raise InvalidInputError("a message needs a role, or the type of a Responses item")


def _words_key(item: Item) -> str | None:
    if "role" in item:
        return "content"
    return "output" if str(item.get("type")).endswith("_output") else None


def _parts(item: Item) -> list[Any]:
    key = _words_key(item)
    return parts if key and isinstance(parts := item.get(key), list) else []


def _slots(item: Item) -> list[_Slot]:
    """Where the item's words are. Reasoning and a call's arguments are not words."""
    if (key := _words_key(item)) is None:
        return []
    slots: list[tuple[Any, Any]] = [(item, key)]
    parts = (part for part in _parts(item) if isinstance(part, dict))
    slots += [(part, _TEXT_KEYS.get(str(part.get("type")))) for part in parts]
    slots += [(item, "refusal"), (item.get("audio"), "transcript")]
    return [(at, key) for at, key in slots if isinstance(at, dict) and isinstance(at.get(key), str)]


def _add_slot(item: Item) -> None:
    key = _words_key(item)
    if key is None or not isinstance(parts := item.get(key), list | None):
        raise InvalidInputError(f"an item of type {item.get('type')!r} has no place for content")
    if parts is None:
        item[key] = ""
    elif "type" not in item and not {"input_image", "input_file"} & {*attachments(item)}:
        parts.insert(0, {"type": "text", "text": ""})
    elif item.get("role") == "assistant":
        parts.insert(0, {"type": "output_text", "text": "", "annotations": []})
    else:
        parts.insert(0, {"type": "input_text", "text": ""})


def _cut(words: str, lengths: list[int]) -> list[str] | None:
    """The texts that were joined into `words`, if these are their lengths."""
    texts, start = [], 0
    for length in lengths:
        texts.append(words[start : start + length])
        start += length and length + len(_BETWEEN_TEXTS)
    fits = [len(text) for text in texts] == lengths
    return texts if fits and _BETWEEN_TEXTS.join(filter(None, texts)) == words else None
