"""Writing a result back, in one transaction, unless the file has changed since it was read.

The app does not wait for locks, so nothing is read, checked or computed under ours.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from amicus.settings import Settings
from amicus.sqlite import wiping
from amicus.sqlite.connection import ChangedError, Connection
from amicus.sqlite.fingerprint import fingerprint
from amicus.sqlite.presence import is_open_elsewhere
from amicus.userfile.extract import FileState, extract
from amicus.userfile.sources import Source
from amicus.userfile.stored import Stored, delete_daily_prompt, write_stored
from amicus.userfile.targets import PROFILE, Target

Outcome = Literal["stored", "in_use", "changed", "other_time"]
WHY_NOT_STORED: dict[Outcome, str] = {
    "in_use": "another program has the file open",
    "changed": "the file kept changing",
    "other_time": "this is a look at another time",
}

_ATTEMPTS = 3
_LOOKS = 5  # At a file whose other tables change between each look and our lock.


class Update(NamedTuple):
    """The result for one file: what it should hold, and what that was computed from."""

    state: FileState
    after: Stored
    force: bool  # Write the profile even if it is the same.
    is_for_another_time: bool
    sources: Sequence[Source]
    copies: Sequence[Target]
    valid_until: int  # The epoch second up to which its profile holds. 0 if none was computed.
    bad_rows: Sequence[tuple[str, ...]] = ()  # Left out of it: table, key and reason.

    @property
    def targets(self) -> list[str]:
        """The names of the targets that it changes. A new stamp alone changes none."""
        before, after = self.state.stored, self.after
        names = [
            t.name for t in self.copies if before.copies.get(t.name) != after.copies.get(t.name)
        ]
        loses_stamp = before.cache_stamp is not None and after.cache_stamp is None
        if self.force or loses_stamp or (before.row, before.choices) != (after.row, after.choices):
            return [PROFILE.name, *names]
        return names

    @property
    def writes_anything(self) -> bool:
        return self.force or self.state.stored != self.after


def obstacle(path: str, update: Update, settings: Settings) -> Outcome | None:
    """Say why the file must be left alone, if it must. The file is not opened."""
    if settings.force:
        return None
    if update.is_for_another_time:
        return "other_time"
    if update.state.is_apps and not settings.app_waits and is_open_elsewhere(path):
        return "in_use"
    return None


def publish(
    connection: Connection,
    update: Update,
    settings: Settings,
    read_at: str | None = None,
    is_checked: bool = False,
) -> Outcome:
    """Store the update. Repeating one is harmless.

    While the file has the fingerprint `read_at`, it is not read again, and if it `is_checked` it
    is not checked for damage again.
    """

    def is_untouched() -> bool:
        return read_at is not None and read_at == fingerprint(connection.path)

    if not update.writes_anything:
        return "stored"
    connection.require_writable()
    if not (is_checked and is_untouched()):
        connection.require_sound()  # It reads the whole file.
    for _ in range(_LOOKS):
        with connection.read():
            seen = connection.revision()
            held = update.state.stored if is_untouched() else _held(connection, update, settings)
        if held is None:
            break
        if held == update.after and not update.force:
            return "stored"
        # As late as can be, since the app may have started meanwhile.
        if found := obstacle(connection.absolute_path, update, settings):
            return found
        try:
            with connection.write(only_at=seen) as con:
                before = held._replace(row=None) if update.force else held
                write_stored(con, before, update.after, update.copies)
                if update.state.opted_out:
                    delete_daily_prompt(con)
                    wiping.require(con)
        except ChangedError:
            continue
        return "stored"
    return "changed"


def refresh(
    connection: Connection, compute: Callable[[], Update], settings: Settings
) -> tuple[Update, Outcome]:
    """Compute an update and publish it, and try again if the file changed in between."""
    for _ in range(_ATTEMPTS):
        update = compute()
        if (outcome := publish(connection, update, settings)) != "changed":
            break
    if outcome == "stored" and update.state.opted_out and update.writes_anything:
        wiping.tidy(connection)
    return update, outcome


def _held(connection: Connection, update: Update, settings: Settings) -> Stored | None:
    """Read our rows again. None if anything that the update was computed from has changed."""
    then = update.state
    now, _ = extract(
        connection,
        lambda state: (source for source in update.sources if source.name in then.digests),
        update.copies,
        require_opt_in=settings.require_opt_in,
    )
    is_same = (now.consent, now.digests) == (then.consent, then.digests)
    return now.stored if is_same and now.stored in (then.stored, update.after) else None
