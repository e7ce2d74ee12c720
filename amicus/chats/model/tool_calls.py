"""Tool calls and their results, in chat-completions messages and in Responses items."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from amicus.chats.model.forms import Item

_ARGUMENT_KEYS = ("arguments", "input", "action", "queries", "code")


@dataclass(frozen=True, slots=True)
class ToolCall:
    """`arguments` is text as the model wrote it, which is usually JSON."""

    call_id: str | None
    name: str
    arguments: str


def calls(item: Item) -> list[ToolCall]:
    """The calls that the item makes."""
    if str(item.get("type")).endswith("_call"):
        return [_call(item.get("call_id"), item, item["type"].removesuffix("_call"))]
    if isinstance(legacy := item.get("function_call"), dict):
        return [_call(None, legacy, "function")]
    found = []
    for call in _listed(item):
        body = call.get(str(call.get("type", "function")))
        found.append(_call(call.get("id"), body if isinstance(body, dict) else call, "tool"))
    return found


def answered_id(item: Item) -> str | None:
    """The id of the call whose result the item is."""
    is_output = str(item.get("type")).endswith("_output")
    return _id(item.get("call_id" if is_output else "tool_call_id"))


def paired(items: list[Item]) -> list[Item]:
    """Without results that lack their call, and calls that lack their result. APIs refuse both."""
    kept: list[Item] = []
    for item in reversed(list(_paired(items))):
        # Reasoning is refused too, without the call or reply that it led to.
        if item.get("type") != "reasoning" or (kept and _is_the_models(kept[-1])):
            kept.append(item)
    return kept[::-1]


def _is_the_models(item: Item) -> bool:
    return item.get("role", "assistant") == "assistant" and answered_id(item) is None


def _paired(items: list[Item]) -> Iterator[Item]:
    answered = {answered_id(item) for item in items}
    called = set()
    for index, item in enumerate(items):
        if item.get("role") == "tool":
            continue  # It comes out with its call, which it must follow directly.
        if listed := _listed(item):
            following = (items[later] for later in range(index + 1, len(items)))
            results = [*takewhile(lambda each: each.get("role") == "tool", following)]
            yield from _answered_part(item, listed, results)
        elif (call_id := answered_id(item)) is not None:
            if call_id in called:
                yield item
        elif (call_id := _id(item.get("call_id"))) is None or call_id in answered:
            called.add(call_id)
            yield item


def _answered_part(item: Item, listed: list[Item], results: list[Item]) -> list[Item]:
    ids = {_id(call.get("id")) for call in listed} & {answered_id(result) for result in results}
    if kept := [call for call in listed if _id(call.get("id")) in ids]:
        return [item | {"tool_calls": kept}, *(r for r in results if answered_id(r) in ids)]
    rest = {key: value for key, value in item.items() if key != "tool_calls"}
    return [rest] if item.get("content") else []


def _listed(item: Item) -> list[Item]:
    listed = item.get("tool_calls")
    return [call for call in listed if isinstance(call, dict)] if isinstance(listed, list) else []


def _call(call_id: object, body: Item, default_name: str) -> ToolCall:
    arguments = next((body[key] for key in _ARGUMENT_KEYS if body.get(key) is not None), "")
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return ToolCall(_id(call_id), str(body.get("name") or default_name), arguments)


def _id(value: object) -> str | None:
    return None if value is None else str(value)
