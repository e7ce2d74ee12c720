"""A thread's title: a placeholder, then its first question, unless someone chose one."""

from itertools import islice

from amicus.text import one_line

PLACEHOLDER = "New Chat"
LENGTH = 60


def shorten(text: str, length: int = LENGTH) -> str:
    """One line of at most `length` characters as a reader counts them, with `...` if cut."""
    line = one_line(text)
    if len(line) <= length:
        return line
    import regex  # Slow to import, and most titles are short.

    kept = "".join(found[0] for found in islice(regex.finditer(r"\X", line), length))
    return line if kept == line else f"{kept}..."
