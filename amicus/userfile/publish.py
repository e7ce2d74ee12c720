"""Writing a result back, in one transaction, unless its source has changed since extraction."""

from typing import NamedTuple

from amicus import limits
from amicus.sqlite.connection import Connection
from amicus.sqlite.fingerprint import fingerprint
from amicus.userfile.extract import extract
from amicus.userfile.stored import Stored, write_stored


class StaleError(Exception):
    """The file is no longer the one that the result was computed from."""


class Update(NamedTuple):
    """What one file held when it was extracted, and what it should hold."""

    user_key: str
    digest: str
    fingerprint: str | None  # Taken before extraction.
    profile_only: bool
    before: Stored
    after: Stored
    force: bool
    valid_until: int | None  # Epoch second at which the clock alone outdates the profile.

    @property
    def writes_profile(self) -> bool:
        before, after = self.before, self.after
        return self.force or (before.row, before.settings) != (after.row, after.settings)

    @property
    def writes_months(self) -> bool:
        return self.before.months != self.after.months

    @property
    def writes_anything(self) -> bool:
        return self.force or self.before != self.after


def publish(connection: Connection, update: Update) -> tuple[int, int]:
    """Returns the file's revision with the update in it. Repeating an update is harmless."""
    connection.require_writable()
    # All that is slow comes before the write lock, and is repeated only if someone wrote since.
    with connection.read():
        connection.require_sound()
        checked, current = connection.revision()[0], _current(connection, update)
    with connection.write() as con:
        if connection.revision()[0] != checked:
            try:
                with connection.time_limit(limits.LAST_RESORT_SECONDS):
                    current = _current(connection, update)
            except TimeoutError:
                raise StaleError from None  # Too large to read again while the app waits.
        write_stored(con, current, update.after, force=update.force)
        return connection.revision()


def _current(connection: Connection, update: Update) -> Stored:
    if update.fingerprint and update.fingerprint == fingerprint(connection.path):
        return update.before
    snapshot = extract(connection, profile_only=update.profile_only)
    if snapshot.digest != update.digest or snapshot.stored not in (update.before, update.after):
        raise StaleError
    return snapshot.stored
