"""Literal search. It runs in Python because SQLite's LIKE folds the case of ASCII alone."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from amicus.chats.reading import Reader
from amicus.text import one_line

_CONTEXT = 50


@dataclass(frozen=True, slots=True)
class SearchHit:
    """One matching message, or a matching title, where `message_id` is None."""

    thread_id: str
    title: str
    message_id: str | None
    snippet: str


def hits(reader: Reader, text: str) -> Iterator[SearchHit]:
    """Threads in listing order; in each, its title and then its messages."""
    if not (needle := _fold(text)):
        return
    for thread in reader.threads():
        if needle in _fold(thread.title):
            yield SearchHit(thread.thread_id, thread.title, None, _snippet(thread.title, needle))
        for message in reader.messages(thread.thread_id, lambda content: needle in _fold(content)):
            snippet = _snippet(message.content, needle)
            yield SearchHit(thread.thread_id, thread.title, message.message_id, snippet)


def _fold(text: str) -> str:
    """One spelling for texts that differ only in case, or in how accents are composed."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFD", text).casefold()
    # Turkish pairs I with ı and İ with i, which casefold() leaves apart.
    return unicodedata.normalize("NFC", folded.replace("i\u0307", "i").replace("ı", "i"))


def _snippet(text: str, needle: str) -> str:
    found = _fold(text).index(needle)
    first, last = _unfolded(text, found), _unfolded(text, found + len(needle))
    start, stop = max(first - _CONTEXT, 0), last + _CONTEXT
    if start and (space := text.find(" ", start, first)) >= 0:
        start = space
    if stop < len(text) and (space := text.rfind(" ", last, stop)) >= 0:
        stop = space
    return ("..." if start else "") + one_line(text[start:stop]) + ("..." if text[stop:] else "")


def _unfolded(text: str, offset: int) -> int:
    """Where an offset in the folded text lies in the original: folding makes `ß` two letters."""
    if text.isascii():
        return offset
    # Bisect, folding each stretch once. A cut inside an accent can be a character or two off.
    low, high = 0, len(text)
    while high - low > 1:
        middle = (low + high) // 2
        if (length := len(_fold(text[low:middle]))) <= offset:
            low, offset = middle, offset - length
        else:
            high = middle
    return high if offset else low
