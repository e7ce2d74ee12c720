"""Search. It reads the messages themselves, so there is no index for a delete to miss."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from amicus.chats.model import markers, titles
from amicus.chats.model.objects import Citation, Message, Thread
from amicus.chats.search import folding, matching
from amicus.chats.storage.reading import Reader
from amicus.text import one_line

_CONTEXT = 50
# A common word fills a page of hits from these, before the whole table is scanned.
_FIRST_THREADS = 100
_CELLS = """
SELECT
    CAST(amicus_messages.thread_id AS BLOB), CAST(amicus_messages.content AS BLOB),
    CAST(
        coalesce(amicus_messages.citations_json, '')
        || coalesce(amicus_messages.follow_ups_json, '')
        AS BLOB
    )
FROM amicus_messages
WHERE content IS NOT NULL"""
# A link's address or a fence's language may stand between two words, as may a marker.
_ASIDE = re.compile(rb"\]\(|```|~~~")

_Snippet = tuple[str, int, int]


@dataclass(frozen=True, slots=True)
class SearchHit:
    """A matching message, or a thread's title or chapter, where `message_id` is None.

    `snippet[match_start:match_end]` is the match.
    """

    thread_id: str
    title: str
    message_id: str | None
    snippet: str
    match_start: int = field(default=0, compare=False)
    match_end: int = field(default=0, compare=False)
    found_in: Literal["title", "chapter", "message"] = field(default="message", compare=False)


def hits(reader: Reader, text: str, *, exact: bool = False) -> Iterator[SearchHit]:
    """Threads in listing order; in each, its title and then its messages."""
    if not text:
        return iter(())
    return _exact_hits(reader, text) if exact else _loose_hits(reader, text)


def _exact_hits(reader: Reader, wanted: str) -> Iterator[SearchHit]:
    needle = folding.caseless(wanted)

    def holds(text: str) -> bool:
        return needle in folding.caseless(text)

    for thread in reader.threads():
        texts = [(None, thread.title)] if holds(thread.title) else []
        messages = [(m.message_id, m.content) for m in reader.messages(thread.thread_id, holds)]
        for key, text in [*texts, *messages]:
            snippet = _snippet(text, *next(matching.exact_spans(text, wanted)))
            yield SearchHit(
                thread.thread_id, thread.title, key, *snippet, "message" if key else "title"
            )


def _loose_hits(reader: Reader, wanted: str) -> Iterator[SearchHit]:
    sieve = _Sieve(wanted)
    for thread, texts in _candidates(reader, sieve):
        if hit := next(_name_hits(thread, sieve, wanted), None):
            yield hit
        if texts:
            for message in reader.messages(thread.thread_id, texts.holds):
                if snippet := _message_match(message, wanted):
                    yield SearchHit(thread.thread_id, thread.title, message.message_id, *snippet)


def _name_hits(thread: Thread, sieve: "_Sieve", wanted: str) -> Iterator[SearchHit]:
    if sieve.passes(thread.title.encode()) and (snippet := _match(thread.title, wanted)):
        yield SearchHit(thread.thread_id, thread.title, None, *snippet, "title")
    if thread.chapter_ref:
        chapter = titles.chapter(thread.chapter_ref)
        if snippet := _first_match([chapter, chapter.replace("Psalms", "Psalm")], wanted):
            yield SearchHit(thread.thread_id, thread.title, None, *snippet, "chapter")


class _Sieve:
    """Rules out nearly every message that does not match, from its raw cells."""

    def __init__(self, wanted: str) -> None:
        shown = matching.needle(wanted)
        self._words = [folding.letters(word.encode()) for word in re.findall(r"[^\W_]+", shown)]
        self._phrase = folding.letters(wanted.encode())
        self._has_link = self._phrase != b"".join(self._words)
        self._longest = max(self._words, key=len, default=b"")

    def passes(self, content: bytes, labels: bytes = b"") -> bool:
        """`labels` is the JSON of the message's citations and follow-ups."""
        letters = folding.letters(content)
        if labels:
            if b"\\" in labels:  # JSON's escapes hide letters.
                return True
            letters += folding.letters(labels)
        if letters.find(self._longest) < 0:  # `in` takes twice as long on bytes.
            return False
        if labels or self._has_link or _ASIDE.search(content):
            return all(map(letters.__contains__, self._words))
        return self._phrase in letters


class _Texts(set[int]):
    """Message texts, by their hashes."""

    def holds(self, content: str) -> bool:
        return hash(content) in self


def _candidates(reader: Reader, sieve: _Sieve) -> Iterator[tuple[Thread, _Texts | None]]:
    threads = reader.threads()
    for thread in threads[:_FIRST_THREADS]:
        found = _sifted(reader, sieve, f"{_CELLS} AND thread_id = ?", thread.thread_id)
        yield thread, found.get(thread.thread_id.encode())
    if rest := threads[_FIRST_THREADS:]:
        found = _sifted(reader, sieve, _CELLS)  # Twice as quick as a query for each thread.
        yield from ((thread, found.get(thread.thread_id.encode())) for thread in rest)


def _sifted(reader: Reader, sieve: _Sieve, query: str, *parameters: str) -> dict[bytes, _Texts]:
    found: dict[bytes, _Texts] = {}
    if "amicus_messages" in reader._tables:
        for thread_id, content, labels in reader._con.execute(query, parameters):
            if sieve.passes(content, labels):
                found.setdefault(thread_id, _Texts()).add(hash(content.decode(errors="replace")))
    return found


def _message_match(message: Message, wanted: str) -> _Snippet | None:
    labels = [*(citation.display_label for citation in message.citations), *message.follow_ups]
    return _match(message.content, wanted, message.citations, labels)


def _match(
    text: str, wanted: str, citations: Sequence[Citation] = (), labels: Sequence[str] = ()
) -> _Snippet | None:
    shown = matching.without_markup(markers.labelled(text, citations))
    if snippet := _first_match([shown, *labels], wanted):
        return snippet
    # Someone may be looking for what is not shown: an address, or the markup itself.
    span = next(matching.exact_spans(text, wanted), None)
    return span and _snippet(text, *span)


def _first_match(texts: Sequence[str], wanted: str) -> _Snippet | None:
    found = (_snippet(text, *span) for text in texts for span in matching.loose_spans(text, wanted))
    return next(found, None)


def _snippet(text: str, first: int, last: int) -> _Snippet:
    start, stop = max(first - _CONTEXT, 0), last + _CONTEXT
    if start and (space := text.find(" ", start, first)) >= 0:
        start = space
    if stop < len(text) and (space := text.rfind(" ", last, stop)) >= 0:
        stop = space
    lead = "..." if start else ""
    line = lead + one_line(text[start:stop])
    # The stand-in for the match's first letter keeps the space before it.
    begin = len(lead) + len(one_line(f"{text[start:first]}x")) - 1
    end = len(lead) + len(one_line(text[start:last]))
    begin += line[begin : begin + 1] == " "
    return line + ("..." if text[stop:] else ""), min(begin, end), end
