"""Where a search text lies in another text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

from amicus.chats import folding
from amicus.chats.folding import HALF_RING, MAQAF

Span = tuple[int, int]

# Patterns, not a parser, which would take 20 times as long for each hit.
_LINK = re.compile(r"!?\[([^\[\]]*)\]\((?:[^\s()]|\([^\s()]*\))*+(?: \"[^\"\n]*\")?\)")
_TABLE_ROW = re.compile(r"^ *\|.*", re.MULTILINE)
_LINE_MARKUP = re.compile(
    r"""^[ \t>]*+ (?:
        (?:```|~~~)[`~]*+[\w+#-]*+[ \t\r]*$  # A fence, with its language.
        | [-=*_:][-=*_: \t\r]{2,}+$          # A rule, or the line under a heading.
        | (?:\#{1,6}|[-*+])[ \t]             # A heading or a bullet.
    )?""",
    re.MULTILINE | re.VERBOSE,
)
_INLINE_MARKUP = re.compile(
    r"""(?=[\\`~*_]) (?:
        \\([!-/:-@\[-`{-~])                               # An escaped character, which stays.
        | (?<=\d)(?=\*\d)(\*) | (?<=\s)(\*)(?=\s)         # So does a multiplication.
        | `+ | ~~ | \*+ | (?<!\w)_++(?=\S) | (?<=[^\s_])_++(?!\w)
    )""",
    re.VERBOSE,
)
_PASTED = re.compile(r"([*_`~])[^\W_].*\1|\]\(|\n")
_PIECE = re.compile(rf"(?P<dash>\s*[-{MAQAF}][-{MAQAF}\s]*)|(?P<space>\s+)|.")


def find(text: str, wanted: str, *, exact: bool = False) -> list[Span]:
    """Each match of the search `wanted` in displayed text, such that `text[start:end]` is it."""
    return ([] if exact else list(loose_spans(text, wanted))) or list(exact_spans(text, wanted))


def loose_spans(text: str, wanted: str) -> Iterator[Span]:
    if pattern := _pattern(wanted):
        spans = [found.span() for found in pattern.finditer(folding.loose(text))]
        yield from spans if text.isascii() or not spans else _unfolded(spans, text, folding.loose)


def exact_spans(text: str, wanted: str) -> Iterator[Span]:
    if literal := folding.caseless(wanted):
        spans = [found.span() for found in re.finditer(re.escape(literal), folding.caseless(text))]
        if text.isascii() or not spans:
            yield from spans
        else:
            import regex  # Slow to import.

            yield from _unfolded(spans, regex.findall(r"\X", text), folding.caseless)


def without_markup(markdown: str) -> str:
    """The words that a reader sees, near enough for searching and for a snippet."""
    text = _LINK.sub(r"\1", markdown) if "](" in markdown else markdown
    if "|" in text:
        text = _TABLE_ROW.sub(lambda row: row[0].replace("|", " "), text)
    return _INLINE_MARKUP.sub(r"\1\2\3", _LINE_MARKUP.sub("", text))


def needle(wanted: str) -> str:
    """A search text, loose. A lone mark, as in `*args`, is meant: only pasted Markdown is read."""
    return folding.loose(without_markup(wanted) if _PASTED.search(wanted) else wanted).strip()


@lru_cache(maxsize=16)
def _pattern(wanted: str) -> re.Pattern[str] | None:
    typed = needle(wanted)
    parts = []
    for piece in _PIECE.finditer(typed):
        if piece["dash"]:
            before = r"\s*+" if piece.start() else ""
            after = r"\s*+" if piece.end() < len(typed) else ""
            parts.append(f"{before}[-{MAQAF}](?:\\s*+[-{MAQAF}])*+{after}")
        elif piece["space"]:
            parts.append(rf"[\s{MAQAF}]++")
        else:
            parts.append(f"['{HALF_RING}]" if piece[0] in ("'", HALF_RING) else re.escape(piece[0]))
    return re.compile(f"{HALF_RING}?".join(parts)) if parts else None


def _unfolded(
    spans: list[Span], units: Sequence[str], fold: Callable[[str], str]
) -> Iterator[Span]:
    """Spans in the folded text as spans in the original: folding drops points, and doubles `ß`."""
    lengths = {unit: len(fold(unit)) for unit in set(units)}
    folded = list(accumulate(map(lengths.__getitem__, units), initial=0))
    original = list(accumulate(map(len, units), initial=0))
    for start, end in spans:
        whole = folded[min(bisect_left(folded, end), len(units))]
        yield original[bisect_right(folded, start) - 1], original[bisect_right(folded, whole) - 1]
