"""Tool calls and their results, in chat-completions messages and in Responses items.

Responses items are paired by the rules that the OpenAI Agents SDK applies to its own history.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from amicus.chats.model.forms import Item

_ARGUMENT_KEYS = ("arguments", "input", "action", "queries", "code")

# The Responses calls that wait for a result, by the result's type. The server runs other calls.
_CALL_TYPES = {
    "apply_patch_call_output": "apply_patch_call",
    "computer_call_output": "computer_call",
    "custom_tool_call_output": "custom_tool_call",
    "function_call_output": "function_call",
    "local_shell_call_output": "local_shell_call",
    "mcp_approval_response": "mcp_approval_request",
    "program_output": "program",
    "shell_call_output": "shell_call",
    "tool_search_output": "tool_search_call",
}

_Key = tuple[str, str | None]  # A call's type and id. A tool search may have no id.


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
    items = list(_paired_messages(items))
    kept = without_lost_references(_without_open_calls(items))
    # Reasoning is refused too, without the call or reply that it led to.
    kept_ids = {id(item) for item in kept}
    follower = None
    for item in reversed(items):
        if not _is_reasoning(item):
            follower = item
        elif not (follower and id(follower) in kept_ids and _is_the_models(follower)):
            kept_ids.discard(id(item))
    return [item for item in kept if id(item) in kept_ids]


def without_lost_references(items: list[Item]) -> list[Item]:
    """The end of a history, less what refers to Responses items that were cut from it."""
    kept: list[Item] = []
    called: set[_Key | None] = set()
    at_the_cut = True
    for item in items:
        if _is_reasoning(item) or item.get("role") in ("user", "developer", "system"):
            at_the_cut = False
        if any(key and key[1] and key not in called for key in (_answers(item), _program(item))):
            continue
        called.add(_asks(item))
        # Given a reply's id, the API demands the reasoning that came before the reply.
        drops_id = at_the_cut and str(item.get("id")).startswith("msg_") and "role" in item
        kept.append({key: item[key] for key in item if key != "id"} if drops_id else item)
    return kept


def _without_open_calls(items: list[Item]) -> list[Item]:
    kept = []
    later_results: Counter[_Key | None] = Counter()
    for item in reversed(items):
        later_results[_answers(item)] += 1
        if key := _asks(item):
            if later_results[key]:
                later_results[key] -= 1
            elif not _may_wait(item):
                continue
        kept.append(item)
    return kept[::-1]


def _asks(item: Item) -> _Key | None:
    if (kind := item.get("type")) not in _CALL_TYPES.values():
        return None
    return str(kind), _id(item.get("id" if kind == "mcp_approval_request" else "call_id"))


def _answers(item: Item) -> _Key | None:
    if (kind := _CALL_TYPES.get(str(item.get("type")))) is None:
        return None
    own_id = item.get("id") if kind == "local_shell_call" else None  # Its result's id is its own.
    return kind, _id(item.get("call_id") or item.get("approval_request_id") or own_id)


def _program(item: Item) -> _Key | None:
    """The program that made the call, if one did."""
    match item.get("caller"):
        case {"type": "program", "caller_id": str(call_id)}:
            return "program", call_id
    return None


def _may_wait(call: Item) -> bool:
    """The API takes an asynchronous call, or a program's running shell, without its result."""
    if call["type"] == "shell_call":
        return bool(_program(call)) and call.get("status") in (None, "in_progress")
    return call.get("async") is True and call.get("status") in (None, "completed")


def _is_reasoning(item: Item) -> bool:
    return item.get("type") == "reasoning"


def _is_the_models(item: Item) -> bool:
    return item.get("role", "assistant") == "assistant" and _answers(item) is None


def _paired_messages(items: list[Item]) -> Iterator[Item]:
    """Pairs chat-completions messages, in which results directly follow their call."""
    for index, item in enumerate(items):
        if listed := _listed(item):
            following = (items[later] for later in range(index + 1, len(items)))
            results = [*takewhile(lambda each: each.get("role") == "tool", following)]
            yield from _answered_part(item, listed, results)
        elif item.get("role") != "tool":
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
