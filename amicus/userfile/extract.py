"""One file's source tables, read in one transaction."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import NamedTuple

from amicus.sqlite.connection import Connection
from amicus.userfile.consent import Consent, is_opted_out, read_consent
from amicus.userfile.rows import BadRow, read_rows
from amicus.userfile.sources import SOURCES
from amicus.userfile.stored import Stored, read_stored, text_as_bytes


@dataclass(frozen=True, slots=True)
class Snapshot:
    consent: Consent
    opted_out: bool  # None of their history was read.
    stored: Stored
    columns: dict[str, tuple[str, ...]]  # By source: one JSON array a column.
    digests: dict[str, str]  # By source.
    bad_rows: list[BadRow]
    size: int


class Extracted(NamedTuple):
    user_key: str
    snapshot: Snapshot
    fingerprint: str | None = None  # Taken before the snapshot.


def extract(
    connection: Connection,
    *,
    require_opt_in: bool = False,
    sources: Callable[[Stored], Container[str]] | None = None,
    with_copies: bool = True,
) -> Snapshot:
    """Read what we stored earlier, and the sources: all, or those that `sources` then names.

    A missing table is an empty source.
    """
    with connection.read() as con:
        tables = connection.require_user_file()
        lacks_a_table = with_copies and connection.has_lost_tables(tables)
        with text_as_bytes(con):
            consent = read_consent(con, connection.path, tables)
            opted_out = is_opted_out(consent, require_opt_in)
            stored = read_stored(con, connection.path, tables, with_copies or opted_out)
            if opted_out:
                return Snapshot(consent, True, stored.redacted(), {}, {}, [], 0)
            wanted = sources(stored) if sources else None
            chosen = [s for s in SOURCES if wanted is None or s.name in wanted]
            rows = read_rows(connection, con, chosen, tables)
    stored = stored._replace(lacks_a_table=lacks_a_table)
    return Snapshot(consent, False, stored, rows.columns, rows.digests, rows.bad_rows, rows.size)


def extract_stored(connection: Connection) -> Stored:
    """The stored profile and choices alone."""
    with connection.read() as con:
        tables = connection.require_user_file()
        with text_as_bytes(con):
            return read_stored(con, connection.path, tables, with_copies=False)
