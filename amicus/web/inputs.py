"""Reading a request. The library checks the values; this checks only that they are there."""

from typing import TypeVar

from flask import request

from amicus import InvalidInputError

T = TypeVar("T", str, bool)


def thread_id() -> str:
    """It travels in the query, since an id may hold `/` or be `..`."""
    return request.args.get("id", "")


def count(name: str, default: int) -> int:
    text = request.args.get(name, str(default))
    if not (text.isdecimal() and len(text) < 10 and int(text)):
        raise InvalidInputError(f"{name} must be a whole number from 1 to 999,999,999")
    return int(text)


def body() -> dict[str, object]:
    try:
        found = request.get_json(silent=True)
    except RecursionError:
        raise InvalidInputError("the request is nested too deeply") from None
    if not isinstance(found, dict):
        raise InvalidInputError("the request must be a JSON object")
    return found


def field(name: str, kind: type[T]) -> T:
    if not isinstance(value := body().get(name), kind):
        raise InvalidInputError(f"{name} must be {'text' if kind is str else 'true or false'}")
    return value
