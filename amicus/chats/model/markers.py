"""Citation markers in the app's answers: `[section_panel:romans-9-s1-mac]`, or with `CITE:`."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from amicus.chats.model.objects import Citation
from amicus.text import one_line

_BRACKETED = re.compile(r"\[(?:CITE:)?([^\[\]\n]+)\]")


class Marker(NamedTuple):
    start: int
    end: int
    label: str
    citation: Citation


def find(text: str, citations: Sequence[Citation]) -> Iterator[Marker]:
    """Brackets that name none of `citations` are ordinary text: there is no label to give."""
    if not citations:
        return
    by_id = {citation.chunk_id: citation for citation in citations}
    for found in _BRACKETED.finditer(text):
        if citation := by_id.get(found[1].strip()):
            label = one_line(citation.display_label) or one_line(citation.chunk_id)
            yield Marker(*found.span(), label, citation)


def labelled(text: str, citations: Sequence[Citation], escape: Callable[[str], str] = str) -> str:
    """`text` with each marker as `[its source's label]`. The label goes through `escape`."""
    parts, done = [], 0
    for marker in find(text, citations):
        parts += [text[done : marker.start], f"[{escape(marker.label)}]"]
        done = marker.end
    return "".join([*parts, text[done:]])
