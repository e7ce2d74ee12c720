"""What the readers share: typed fields, times, trees of messages, and a tally of the left out."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from enum import Enum
from typing import Any

from amicus import times
from amicus.chats.model import validation
from amicus.errors import InvalidInputError

Object = dict[str, Any]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# A smaller number is in seconds: as milliseconds it would be before March 1973.
_FIRST_MILLISECOND = 10**11
_FIRST_SECOND = 10**8  # A smaller one is a year, a spreadsheet's day or a counter.
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_DIGITS_OF_A_DATE = re.compile(r"((?:19|20)\d{6})(\d{4}|\d{6})?(?:\.0)?")
_LIKE_A_TIME = re.compile(r"(?=.*\d).{1,40}")
# The keys under which exports nest their sources. Pictures have addresses too, under others.
_HOLD_SOURCES = ("item", "items", "sources", "supporting_websites", "source", "metadata", "details")


class LeftOut(Enum):
    """Each kind, said of one and of several."""

    BRANCH = ("message on another branch", "messages on other branches")
    HIDDEN = ("hidden message", "hidden messages")
    EMPTY = ("message with no text", "messages with no text")
    REASONING = ("block of reasoning", "blocks of reasoning")
    TOOL = ("tool call or result", "tool calls and results")
    TOOL_LIST = ("list of tool definitions", "lists of tool definitions")
    ATTACHMENT = ("image or attachment", "images and attachments")
    WIDGET = ("widget or source mark", "widgets and source marks")
    FILE = ("other file in the zip", "other files in the zip")
    FUTURE = ("date in the future", "dates in the future")
    CHANGED = ("other version of a stored message", "other versions of stored messages")


Tally = Counter[LeftOut]


def describe(tally: Tally) -> tuple[str, ...]:
    return tuple(f"{n:,} {kind.value[n > 1]}" for kind in LeftOut if (n := tally[kind]))


def without(text: str, asides: Mapping[re.Pattern[str], LeftOut], left_out: Tally) -> str:
    """The text less each match of these patterns, which is counted as its kind."""
    for pattern, kind in asides.items():
        text, count = pattern.subn("", text)
        left_out[kind] += count
    return text


def web_sources(references: object) -> list[Object]:
    """A citation for each web page that the references name, once."""
    labels: dict[str, str] = {}
    for page in _pages(references):
        title = page.get("title") or page.get("name")
        labels[page["url"]] = labels.get(page["url"]) or (title if isinstance(title, str) else "")
    return [
        {"chunk_id": url, "source_type": "web", "display_label": label or url}
        for url, label in labels.items()
    ]


def an_object(value: object, name: str) -> Object:
    """Null is an empty one."""
    if not isinstance(value, dict | None):
        raise validation.wrong_type(name, "an object", value)
    return value or {}


def a_list(value: object, name: str) -> list[Any]:
    """Null is an empty one."""
    if not isinstance(value, list | None):
        raise validation.wrong_type(name, "a list", value)
    return value or []


def a_text(value: object, name: str) -> str:
    """Null is an empty one."""
    return "" if value is None else validation.text(value, name)


def an_id(value: Any) -> Any:
    """None for an empty one. IndexedDB counts its keys, so a whole number is an id too."""
    return str(value) if type(value) is int else None if value == "" else value


def time(record: Object, *names: str) -> datetime | None:
    """The first of these fields that is set, to the millisecond."""
    for name in names:
        if (value := record.get(name)) in (None, "", 0):
            continue
        try:
            moment = value if isinstance(value, datetime) else _moment(str(value).strip())
        except (ValueError, OverflowError):
            # Anything else may be a person's words, which no message quotes.
            shown = f" {value!r}" if _LIKE_A_TIME.fullmatch(str(value)) else ""
            raise InvalidInputError(
                f"{name}{shown} is not a time; give epoch milliseconds or ISO 8601"
            ) from None
        return moment.replace(microsecond=moment.microsecond // 1000 * 1000)
    return None


def branch(parents: Mapping[str, object], leaf: object) -> list[str]:
    """The ids from the root down to `leaf`. If that is unknown, down to the last of `parents`.

    So give `parents`, each id's parent, oldest first.
    """
    if not (isinstance(leaf, str) and leaf in parents):
        inner = {parent for parent in parents.values() if isinstance(parent, str)}
        leaves = [key for key in parents if key not in inner] or list(parents)
        leaf = leaves[-1] if leaves else None
    path: dict[str, None] = {}
    while isinstance(leaf, str) and leaf in parents:
        if leaf in path:
            raise InvalidInputError(f"message {leaf!r} is its own ancestor")
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def _pages(references: object) -> Iterator[Object]:
    waiting = [references]
    while waiting:
        if isinstance(value := waiting.pop(), list):
            waiting += reversed(value)
        elif isinstance(value, dict):
            if isinstance(url := value.get("url"), str) and url.startswith(("http://", "https://")):
                yield value
            waiting += (value.get(key) for key in reversed(_HOLD_SOURCES))


def _moment(text: str) -> datetime:
    if digits := _DIGITS_OF_A_DATE.fullmatch(text):
        return times.parse(f"{digits[1]}T{digits[2] or '00'}")
    if not _NUMBER.fullmatch(text):
        return times.parse(text)
    if abs(number := float(text)) < _FIRST_SECOND:
        raise ValueError(text)
    milliseconds = number * 1000 if abs(number) < _FIRST_MILLISECOND else number
    return EPOCH + timedelta(milliseconds=round(milliseconds))
