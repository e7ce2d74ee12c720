"""Getting deleted text off the disk, where `secure_delete` alone would leave it."""

import logging
import sqlite3

from amicus.sqlite.connection import Connection

log = logging.getLogger(__name__)

_FILLER_BYTES = 2**24


def empty_wal(connection: Connection) -> None:
    """Call after a delete has committed: the WAL still holds old copies of its pages."""
    if not connection.checkpoint(truncate=True):
        log.warning(
            "%s: another program is using the file, so the deleted text stays in it until"
            " SQLite's next full checkpoint",
            connection.path,
        )


def overwrite_leftovers(con: sqlite3.Connection) -> None:
    """Call on emptied chat tables. An app without `secure_delete` left old text in the file.

    VACUUM would remove it, but may renumber the rowids of the app's tables. So we fill the
    places where it can be, and delete the filler securely.
    """
    (size,) = con.execute("PRAGMA page_size").fetchone()
    (free,) = con.execute("PRAGMA freelist_count").fetchone()
    # Two rows of over half a page split a table's root page, which wipes it. The rest of the
    # filler takes up the free pages.
    splitting = [size * 3 // 4] * 2
    spilling = [min(left, _FILLER_BYTES) for left in range(free * size, 0, -_FILLER_BYTES)]
    con.executemany(
        "INSERT INTO amicus_threads (thread_id, title) VALUES (?, zeroblob(?))",
        enumerate(splitting),
    )
    con.executemany(
        "INSERT INTO amicus_messages (message_id, thread_id, role, content)"
        " VALUES (?, '0', 'user', zeroblob(?))",
        enumerate(splitting + spilling),
    )
    con.execute("DELETE FROM amicus_threads")
