"""Names and numbers as the prose says them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from amicus.catalog import Catalog
from amicus.profile import tokens
from amicus.text import one_line

_NAME_TOKENS = 16
_LONGEST_TEXT = 1_000  # No budget has room for more, so no time is spent on it.
# The prose goes between <profile> tags in a prompt. The others become < and > under NFKC.
_ANGLE_BRACKETS = re.compile("[<>＜＞﹤﹥]")
# Not from strftime, which follows the host program's locale.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


@dataclass(frozen=True)
class Names:
    """Names for ids and titles, each on one line and within a number of tokens."""

    catalog: Catalog
    title_tokens: int = 64

    def book(self, book_id: str) -> str:
        known = self.catalog.books.get(book_id)
        name = (known and known.name) or _readable(book_id)
        return _clip(name, _NAME_TOKENS) or "an unnamed book"

    def chapter(self, book_id: str, number: int) -> str:
        book = self.book(book_id)
        return f"{'Psalm' if book == 'Psalms' else book} {number}"

    def scholar(self, scholar_id: str) -> str:
        known = self.catalog.scholars.get(scholar_id)
        name = (known and known.name) or _readable(scholar_id)
        return _clip(name, _NAME_TOKENS) or "an unnamed scholar"

    def journey(self, title: str) -> str:
        return _clip(title, self.title_tokens) or "an untitled journey"

    def genre(self, genre: str) -> str:
        return _clip(genre.replace("_", " "), _NAME_TOKENS) or "an unnamed genre"

    def genre_of(self, book_id: str) -> str | None:
        known = self.catalog.books.get(book_id)
        return self.genre(known.genre) if known and known.genre else None


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def percent(share: float) -> str:
    """Never rounds some to none, or most to all."""
    if share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{int(share * 100 + 0.5)}%"


def month(moment: datetime) -> str:
    return f"{_MONTHS[moment.month - 1]} {moment.year}"


def plain(text: str) -> str:
    """The text on one line, with no angle brackets."""
    return one_line(_ANGLE_BRACKETS.sub(" ", text))


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def sentence(text: str) -> str:
    """Adds the full stop, unless a title or a name such as `Hubbard Jr.` brings its own."""
    return text if text.endswith((".", "?", "!")) else f"{text}."


def _readable(unknown_id: str) -> str:
    words = unknown_id[:_LONGEST_TEXT].replace("_", " ").replace("-", " ").split()
    return " ".join(word[0].upper() + word[1:] for word in words)


def _clip(text: str, max_tokens: int) -> str:
    return _clip_line(text.strip()[:_LONGEST_TEXT], max_tokens)


@lru_cache(maxsize=4_096)
def _clip_line(text: str, max_tokens: int) -> str:
    line = plain(text)
    if tokens.count(f" {line}") <= max_tokens:
        return line

    import regex

    kept = ""
    for grapheme in regex.findall(r"\X", line):
        if tokens.count(f" {kept}{grapheme}...") > max_tokens:
            break
        kept += grapheme
    if " " in kept and line[len(kept) : len(kept) + 1] != " ":
        kept = kept.rpartition(" ")[0]
    return f"{kept.rstrip(' ,;:.')}..."
