"""Emptying the chat tables, with the write lock held for as short a time as it can be."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from amicus.sqlite.connection import Connection

# A table comes before the one that it refers to.
_TABLES = (
    "amicus_thread_summaries",
    "amicus_thread_context",
    "amicus_messages",
    "amicus_threads",
)
_USAGE_TABLES = ("amicus_usage", "amicus_usage_monthly")

_REFERENCES = """
SELECT lower(child.name), lower(parent."table")
FROM sqlite_master AS child, pragma_foreign_key_list(child.name) AS parent
WHERE child.type = 'table'"""


@contextmanager
def emptied(
    connection: Connection, *, keep_usage: bool
) -> Iterator[tuple[sqlite3.Connection, int]]:
    """A write transaction with the tables emptied, and how many threads went. A wipe must follow.

    SQLite frees a table's pages whole, and not row by row, only while foreign keys are off. They
    stay on if a table that we do not know, such as a newer app's, refers to one of these.
    """
    with connection.read() as con:
        references = con.execute(_REFERENCES).fetchall()
    children = {child for child, parent in references if parent in _TABLES}
    tables = (*sorted(name for name in children if name.startswith("amicus_pipeline_")), *_TABLES)
    tables += () if keep_usage else _USAGE_TABLES
    cascades = any(parent in tables and child not in tables for child, parent in references)
    # FAST leaves the freed pages for the wipe, which drops them without writing them first.
    with (
        connection.pragmas(foreign_keys="ON" if cascades else "OFF", secure_delete="FAST"),
        connection.write() as con,
    ):
        (threads,) = con.execute("SELECT count(*) FROM amicus_threads").fetchone()
        present = connection.tables()
        for table in tables:
            if table in present:
                con.execute('DELETE FROM "{}"'.format(table.replace('"', '""')))
        yield con, threads
