"""The parts of a message that are stored as JSON. The export shares some of them."""

import json
from collections.abc import Sequence

from amicus.chats.model import forms, validation
from amicus.chats.model.objects import ChatMessage, Citation

_REQUIRED = ("chunk_id", "source_type", "display_label")


def citations_from(value: object) -> tuple[Citation, ...]:
    return tuple(_citation(item) for item in _list(value, "citations"))


def follow_ups_from(value: object) -> tuple[str, ...]:
    return tuple(validation.text(item, "a follow-up") for item in _list(value, "follow-ups"))


def citation_objects(citations: Sequence[Citation]) -> list[dict[str, str]]:
    return [
        {name: getattr(citation, name) for name in _REQUIRED}
        | ({} if citation.scholar_id is None else {"scholar_id": citation.scholar_id})
        for citation in citations
    ]


def citations_json(citations: Sequence[Citation]) -> str | None:
    return _dump(citation_objects(citations)) if citations else None


def follow_ups_json(follow_ups: Sequence[str]) -> str | None:
    return _dump(follow_ups) if follow_ups else None


def form_json(message: ChatMessage) -> str | None:
    """The message's form, with one more key if it was imported."""
    if message.imported_from is None:
        return message.form
    return _dump(json.loads(message.form or "{}") | {"imported_from": message.imported_from})


def form_from(cell: str) -> tuple[str | None, str | None]:
    """The `form` and `imported_from` that `form_json` was given."""
    product: str | None
    match json.loads(cell):
        case {"imported_from": str(product), **rest}:
            form = _dump(rest) if rest else None
        case _:
            form, product = cell, None
    if form is not None:
        forms.parse(form)
    return form, product


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _list(value: object, name: str) -> list[object]:
    if value is None:
        return []
    if not isinstance(value, list):
        raise validation.wrong_type(name, "a list", value)
    return value


def _citation(value: object) -> Citation:
    if not isinstance(value, dict):
        raise validation.wrong_type("a citation", "an object", value)
    chunk_id, source_type, label = (
        validation.text(value.get(name), f"a citation's {name}") for name in _REQUIRED
    )
    if (scholar_id := value.get("scholar_id")) is not None:
        scholar_id = validation.text(scholar_id, "a citation's scholar_id")
    return Citation(chunk_id, source_type, label, scholar_id)
