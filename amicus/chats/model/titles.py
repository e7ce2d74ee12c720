"""What a thread is called: a placeholder, its first question, and the name of its chapter."""

from collections.abc import Iterable
from itertools import islice

from amicus import catalog
from amicus.text import one_line

PLACEHOLDER = "New Chat"
APP_PLACEHOLDER = "New conversation"
LENGTH = 60


def shorten(text: str, length: int = LENGTH) -> str:
    """One line of at most `length` characters as a reader counts them, with `...` if cut."""
    line = one_line(text)
    if len(line) <= length:
        return line
    import regex  # Slow to import, and most titles are short.

    kept = "".join(found[0] for found in islice(regex.finditer(r"\X", line), length))
    return line if kept == line else f"{kept}..."


def from_questions(questions: Iterable[str]) -> str | None:
    """The automatic title: the first of a thread's user messages that has words."""
    return next(map(shorten, filter(has_words, questions)), None)


def has_words(text: str) -> bool:
    return any(map(one_line, text))


def chapter(chapter_ref: str) -> str:
    """`1_samuel/3` as `1 Samuel 3`."""
    book_id, _, number = chapter_ref.partition("/")
    book = catalog.bundled().books.get(book_id)
    return one_line(f"{book.name if book else book_id.replace('_', ' ').title()} {number}")
