"""Where a search text lies in another text."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache

from amicus.chats.search import folding
from amicus.chats.search.folding import HALF_RING, MAQAF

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
_STRETCH = re.compile(r".{1,32}[^ ]{0,200}", re.DOTALL)  # Cut at a space, not before an accent.
_PASTED = re.compile(r"([*_`~])[^\W_].*\1|\]\(|\n")
_PIECE = re.compile(rf"(?P<dash>\s*[-{MAQAF}][-{MAQAF}\s]*)|(?P<space>\s+)|.")


def find(text: str, wanted: str, *, exact: bool = False) -> list[Span]:
    """Each match of the search `wanted` in displayed text, such that `text[start:end]` is it."""
    return ([] if exact else list(loose_spans(text, wanted))) or list(exact_spans(text, wanted))


def loose_spans(text: str, wanted: str) -> Iterator[Span]:
    pattern = _pattern(wanted)
    return _spans(text, pattern, folding.loose) if pattern else iter(())


def exact_spans(text: str, wanted: str) -> Iterator[Span]:
    pattern = re.compile(re.escape(folding.caseless(wanted)))
    return _spans(text, pattern, folding.caseless) if wanted else iter(())


def without_markup(markdown: str) -> str:
    """The words that a reader sees, near enough for searching and for a snippet."""
    text = _LINK.sub(r"\1", markdown) if "](" in markdown else markdown
    if "|" in text:
        text = _TABLE_ROW.sub(lambda row: row[0].replace("|", " "), text)
    return _INLINE_MARKUP.sub(_kept, _LINE_MARKUP.sub("", text))


def _kept(markup: re.Match[str]) -> str:
    return markup[markup.lastindex] if markup.lastindex else ""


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


def _spans(text: str, pattern: re.Pattern[str], fold: Callable[[str], str]) -> Iterator[Span]:
    spans = (found.span() for found in pattern.finditer(fold(text)))
    if text.isascii():
        return spans
    cursor = _Cursor(text, fold)
    return ((cursor.seek(start), cursor.seek(end, round_up=True)) for start, end in spans)


class _Cursor:
    """Where rising offsets in the folded text lie in the original. Folding changes lengths."""

    def __init__(self, text: str, fold: Callable[[str], str]) -> None:
        self._fold = fold
        self._stretches = _STRETCH.finditer(text)
        self._stretch = ""
        self._start = self._folded_start = self._folded_end = 0

    def seek(self, offset: int, *, round_up: bool = False) -> int:
        while offset >= self._folded_end and (found := next(self._stretches, None)):
            self._stretch, self._start = found[0], found.start()
            self._folded_start = self._folded_end
            self._folded_end += len(self._fold(self._stretch))
        within, size = offset - self._folded_start, len(self._stretch)
        cut = bisect_right(range(size + 1), within, key=self._folded_length) - 1
        if round_up and cut < size and self._folded_length(cut) < within:
            cut += 1
        return self._start + cut

    def _folded_length(self, cut: int) -> int:
        return len(self._fold(self._stretch[:cut]))
