"""A thread's title: a placeholder, then its first question, unless someone chose one."""

import sqlite3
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


def choose(con: sqlite3.Connection, thread_id: str, title: str) -> None:
    con.execute(
        "UPDATE amicus_threads SET title = ? WHERE thread_id = ? AND title <> ?",
        (title, thread_id, title),
    )
    con.execute(
        "UPDATE amicus_pipeline_sessions SET untitled = 0 WHERE thread_id = ? AND untitled",
        (thread_id,),
    )


def suggest(con: sqlite3.Connection, thread_id: str, title: str) -> None:
    """Give a title to a thread that still waits for one."""
    # The flag alone is not enough: the app renames threads and knows nothing of it.
    waiting = con.execute(
        "SELECT 1 FROM amicus_threads JOIN amicus_pipeline_sessions USING (thread_id)"
        " WHERE thread_id = ? AND untitled AND title = ?",
        (thread_id, PLACEHOLDER),
    ).fetchone()
    if waiting and title:
        choose(con, thread_id, title)
