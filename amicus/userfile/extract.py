"""Reading one file in one transaction: its consent, what we stored in it, and its source tables."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

from amicus import limits
from amicus.sqlite import migrations, wiping
from amicus.sqlite.connection import Connection
from amicus.userfile.consent import Consent, is_opted_out, read_consent
from amicus.userfile.rows import SourceRows, longest_value, read_rows
from amicus.userfile.sources import Source
from amicus.userfile.stored import CacheRow, Choices, Stored, read_stored, text_as_bytes
from amicus.userfile.targets import Target

Read = tuple[Choices, SourceRows]  # From one file: what the raw tables are made from.


class FileState(NamedTuple):
    """What a file held when we read it, apart from the rows of its sources."""

    stored: Stored
    digests: dict[str, str]  # Of each source that was read.
    consent: Consent
    opted_out: bool  # None of their history was read.
    is_apps: bool  # It has the app's `_migrations` ledger. A file from `amicus init` has none.
    has_other_row: bool  # It has a cached profile, and we cannot show that it is ours.
    needs_wipe: bool
    created: str = ""  # The first row of its migrations: `TABLE TIME`. Empty if it has none.

    def choices(self, app_compat: bool | None = None) -> Choices:
        """Return the choices in force. A run's `app_compat` comes first, then the stored one."""
        stored = self.stored.choices or Choices()
        by_default = self.is_apps and self.consent == "given"
        in_force = next(on for on in (app_compat, stored.app_compat, by_default) if on is not None)
        return Choices(in_force, stored.hidden, stored.shown)

    def choices_only(self) -> Self:
        """Drop the profile and the monthly rows, for a file that can no longer be read."""
        return self._replace(stored=Stored(None, None, self.stored.choices, {}))

    def to_json(self) -> str:
        return json.dumps(self)

    @classmethod
    def from_json(cls, text: str) -> Self:
        (row, stamp, chosen, *rest_of_stored), *rest = json.loads(text)
        choices = chosen and Choices(chosen[0], tuple(chosen[1]), tuple(chosen[2]))
        return cls(Stored(row and CacheRow(*row), stamp, choices, *rest_of_stored), *rest)


def extract(
    connection: Connection,
    sources: Callable[[FileState], Iterable[Source]],
    copies: Sequence[Target] = (),
    *,
    require_opt_in: bool = False,
) -> tuple[FileState, SourceRows]:
    """Read a file's state with our rows in `copies`, then the sources that `sources` picks."""
    with connection.read() as con:
        tables = connection.require_user_file()
        lacks_a_table = bool(copies) and connection.has_lost_tables(tables)
        needs_wipe = bool(copies) and wiping.is_pending(connection)
        with text_as_bytes(con), longest_value(con, limits.VALUE_BYTES):
            consent = read_consent(con, connection.path, tables)
            stored = read_stored(con, connection.path, tables, copies)
            opted_out = is_opted_out(consent, require_opt_in)
            state = FileState(
                stored.redacted() if opted_out else stored._replace(lacks_a_table=lacks_a_table),
                digests={},
                consent=consent,
                opted_out=opted_out,
                is_apps="_migrations" in tables,
                has_other_row=opted_out and bool(stored.row) and not stored.row_is_ours(),
                needs_wipe=needs_wipe,
                created=migrations.first_applied(con, tables),
            )
            rows = SourceRows() if opted_out else read_rows(connection, con, sources(state), tables)
    return state._replace(digests=rows.digests), rows


def extract_stored(connection: Connection) -> Stored:
    """Read the stored profile and choices alone."""
    with connection.read() as con:
        tables = connection.require_user_file()
        with text_as_bytes(con):
            return read_stored(con, connection.path, tables, ())
