"""Writing a result back, in one transaction, unless its source has changed since extraction.

The app does not wait for locks, so nothing is read, checked or computed under ours.
"""

from typing import NamedTuple

from amicus.sqlite.connection import ChangedError, Connection, Revision
from amicus.sqlite.fingerprint import fingerprint
from amicus.userfile.extract import extract
from amicus.userfile.stored import Stored, write_stored
from amicus.userfile.targets import COPIES, PROFILE

_LOOKS = 5  # At a file that the app writes to between each look and our lock.


class StaleError(Exception):
    """The file is not, or may not be, the one that the result was computed from."""


class Update(NamedTuple):
    """What one file held when it was extracted, and what it should hold."""

    user_key: str
    before: Stored
    after: Stored
    force: bool
    # What the result was computed from.
    fingerprint: str | None  # Taken before extraction.
    digests: dict[str, str]
    opted_out: bool
    require_opt_in: bool
    with_copies: bool
    is_checked: bool  # For damage, when it had that fingerprint.

    @property
    def targets(self) -> list[str]:
        """Those that it changes. A new stamp alone changes none."""
        before, after = self.before, self.after
        names = [t.name for t in COPIES if before.copies.get(t.name) != after.copies.get(t.name)]
        if self.force or (before.row, before.choices) != (after.row, after.choices):
            return [PROFILE.name, *names]
        return names

    @property
    def writes_anything(self) -> bool:
        return self.force or self.before != self.after


def publish(connection: Connection, update: Update) -> Revision:
    """Returns the revision that it was written over. Repeating an update is harmless."""
    connection.require_writable()
    if not (update.is_checked and _is_untouched(connection, update)):
        connection.require_sound()  # It reads the whole file.
    for _ in range(_LOOKS):
        with connection.read():
            seen, current = connection.revision(), _current(connection, update)
        if update.force:
            current = current._replace(row=None)
        if current == update.after:
            return seen
        try:
            with connection.write(only_at=seen) as con:
                write_stored(con, current, update.after)
        except ChangedError:
            continue
        return seen
    raise StaleError


def _is_untouched(connection: Connection, update: Update) -> bool:
    return update.fingerprint is not None and update.fingerprint == fingerprint(connection.path)


def _current(connection: Connection, update: Update) -> Stored:
    if _is_untouched(connection, update):
        return update.before
    found = extract(
        connection,
        require_opt_in=update.require_opt_in,
        sources=lambda stored: update.digests,
        with_copies=update.with_copies,
    )
    is_same = (found.opted_out, found.digests) == (update.opted_out, update.digests)
    if not is_same or found.stored not in (update.before, update.after):
        raise StaleError
    return found.stored
