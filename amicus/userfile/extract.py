"""Reading one file in one transaction: its consent, what we stored in it, and its source tables."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

from amicus import limits
from amicus.sqlite import checks, migrations, wiping
from amicus.sqlite.connection import Connection
from amicus.sqlite.handle import Handle
from amicus.sqlite.schema import APP_MIGRATIONS, first_migration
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
    is_apps: bool  # It has the app's `_migrations` table. A file from `amicus init` has none.
    has_other_row: bool  # It has a cached profile, and we cannot show that it is ours.
    needs_wipe: bool
    created: str = ""  # When its first migration ran, as `TABLE TIME`. Empty if unknown.

    def choices(self, app_compat: bool | None = None) -> Choices:
        """Return the choices in force. A run's `app_compat` comes first, then the stored one."""
        stored = self.stored.choices or Choices()
        by_default = self.is_apps and self.consent == "given"
        in_force = next(on for on in (app_compat, stored.app_compat, by_default) if on is not None)
        return Choices(in_force, stored.hidden, stored.shown)

    def to_json(self) -> str:
        return json.dumps(self)

    @classmethod
    def from_json(cls, text: str) -> Self:
        (row, stamp, chosen, *rest_of_stored), *rest = json.loads(text)
        choices = chosen and Choices(chosen[0], tuple(chosen[1]), tuple(chosen[2]))
        return cls(Stored(row and CacheRow(*row), stamp, choices, *rest_of_stored), *rest)


def read_state(
    handle: Handle,
    sources: Callable[[FileState], Iterable[Source]],
    targets: Sequence[Target],
    *,
    require_opt_in: bool,
) -> tuple[FileState, SourceRows]:
    """Read a file's state with our rows in `targets`, then the sources that `sources` picks.

    Call it in a transaction. Without `targets`, it does not look for upkeep that a run would do.
    """
    con, schema = handle.con, checks.require_user_file(handle)
    lacks_a_table = bool(targets) and bool(migrations.lost_tables(schema))
    needs_wipe = bool(targets) and wiping.is_pending_in(con, schema.tables)
    with text_as_bytes(con), longest_value(con, limits.VALUE_BYTES):
        consent = read_consent(con, handle.path, schema.tables)
        stored = read_stored(con, handle.path, schema.tables, targets)
        opted_out = is_opted_out(consent, require_opt_in)
        state = FileState(
            stored.redacted() if opted_out else stored._replace(lacks_a_table=lacks_a_table),
            digests={},
            consent=consent,
            opted_out=opted_out,
            is_apps=APP_MIGRATIONS in schema.tables,
            has_other_row=opted_out and bool(stored.row) and not stored.row_is_ours(),
            needs_wipe=needs_wipe,
            created=first_migration(con, schema.tables),
        )
        rows = SourceRows() if opted_out else read_rows(handle, list(sources(state)), schema)
    return state._replace(digests=rows.digests), rows


def extract(
    connection: Connection,
    sources: Callable[[FileState], Iterable[Source]],
    targets: Sequence[Target] = (),
    *,
    require_opt_in: bool = False,
) -> tuple[FileState, SourceRows]:
    """`read_state`, on a connection of the library's."""
    with connection.read():
        return read_state(connection.handle, sources, targets, require_opt_in=require_opt_in)


def extract_stored(connection: Connection) -> Stored:
    """Read the stored profile and choices alone."""
    with connection.read() as con:
        tables = connection.require_user_file()
        with text_as_bytes(con):
            return read_stored(con, connection.path, tables, ())
