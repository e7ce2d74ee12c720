"""Writing a result back, in one transaction, unless the file has changed since it was read.

The app does not wait for locks, so nothing is read, checked or computed under ours.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from amicus.settings import Settings
from amicus.sqlite import checks, locks, migrations, transactions, wiping
from amicus.sqlite.connection import Connection
from amicus.sqlite.fingerprint import fingerprint
from amicus.sqlite.handle import Handle
from amicus.sqlite.transactions import ChangedError, Revision
from amicus.userfile.extract import FileState, read_state
from amicus.userfile.sources import Source
from amicus.userfile.stored import Stored, delete_daily_prompt, write_stored
from amicus.userfile.targets import PROFILE, Target

Outcome = Literal["stored", "in_use", "changed", "other_time"]
WHY_NOT_STORED: dict[Outcome, str] = {
    "in_use": "another program has the file open",
    "changed": "the file kept changing",
    "other_time": "this is a preview for another time",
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
    row_targets: Sequence[Target]  # Every target but the profile.
    valid_until: int  # The epoch second up to which its profile holds. 0 if none was computed.
    bad_rows: Sequence[tuple[str, ...]] = ()  # Left out of it: table, key and reason.

    @property
    def targets(self) -> list[str]:
        """The names of the targets that it changes. A new stamp alone changes none."""
        before, after = self.state.stored, self.after
        names = [
            t.name for t in self.row_targets if before.rows.get(t.name) != after.rows.get(t.name)
        ]
        loses_stamp = before.cache_stamp is not None and after.cache_stamp is None
        if self.force or loses_stamp or (before.row, before.choices) != (after.row, after.choices):
            return [PROFILE.name, *names]
        return names

    @property
    def writes_anything(self) -> bool:
        return self.force or self.state.stored != self.after

    @property
    def needs_wipe(self) -> bool:
        """Whether deleted text is in the file's bytes, or will be once the update is stored."""
        return self.state.needs_wipe or (self.state.opted_out and self.writes_anything)


def obstacle(
    update: Update, settings: Settings, is_open_elsewhere: Callable[[], bool]
) -> Outcome | None:
    """Say why the file must be left alone, if it must."""
    if settings.force:
        return None
    if update.is_for_another_time:
        return "other_time"
    if update.state.is_apps and not settings.app_waits and is_open_elsewhere():
        return "in_use"
    return None


def publish(
    handle: Handle, update: Update, settings: Settings, read_at: str | None = None
) -> tuple[Outcome, Revision]:
    """Store the update in a file that has been checked for damage. Repeating one is harmless.

    While the file has the fingerprint `read_at`, it is not read again. Returns the outcome, and the
    revision at which the file was last seen to hold what the update was computed from.
    """
    for _ in range(_LOOKS):
        seen = transactions.revision(handle)
        migration = locks.retry_while_busy(partial(migrations.pending, handle), handle.timeout)
        if read_at and read_at == fingerprint(handle.real):
            held = update.state.stored
        elif (again := _read_again(handle, update, settings)) is None:
            break
        elif transactions.revision(handle) != seen:
            continue  # The app wrote while we read. We take no lock just to learn that.
        else:
            held = again
        if held == update.after and not update.force:
            return "stored", seen
        # As late as can be, since the app may have started meanwhile.
        if found := obstacle(update, settings, handle.is_open_elsewhere):
            return found, seen
        try:
            with transactions.writing(handle, handle.timeout, only_at=seen) as con:
                for statement in migration:
                    con.execute(statement)
                before = held._replace(row=None) if update.force else held
                write_stored(con, before, update.after, update.row_targets)
                if update.state.opted_out:
                    delete_daily_prompt(con)
                    wiping.require(con)
        except ChangedError:
            continue
        return "stored", seen
    return "changed", seen


def refresh(
    connection: Connection, compute: Callable[[], Update], settings: Settings
) -> tuple[Update, Outcome]:
    """Compute an update and publish it, and try again if the file changed in between."""
    for _attempt in range(_ATTEMPTS):
        if not (update := compute()).writes_anything:
            return update, "stored"
        with connection.one_thread() as handle:
            connection.require_writable()
            checks.require_sound(handle)
            outcome, _ = publish(handle, update, settings)
        if outcome != "changed":
            break
    if outcome == "stored" and update.state.opted_out:
        wiping.tidy(connection)
    return update, outcome


def _read_again(handle: Handle, update: Update, settings: Settings) -> Stored | None:
    """Read our rows again. None if anything that the update was computed from has changed."""
    then = update.state
    with transactions.reading(handle, handle.timeout):
        now, _ = read_state(
            handle,
            lambda state: (source for source in update.sources if source.name in then.digests),
            update.row_targets,
            require_opt_in=settings.require_opt_in,
        )
    is_same = all(
        getattr(now, name) == getattr(then, name)
        for name in ("consent", "digests", "is_apps", "created")
    )
    has_new_wipe = now.needs_wipe and not update.needs_wipe
    is_expected = now.stored in (then.stored, update.after)
    return now.stored if is_same and is_expected and not has_new_wipe else None
