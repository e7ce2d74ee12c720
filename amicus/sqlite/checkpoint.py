"""Moving a file's WAL into the file, without risk to another program's commits."""

from amicus.sqlite import locks, versions
from amicus.sqlite.fingerprint import has_wal_content
from amicus.sqlite.handle import Handle


def empty_wal(handle: Handle, *, beside_others: bool) -> bool:
    """Move the WAL into the file, without waiting. False if another program is in the way.

    After True, the WAL holds no old copy of any page, and closing leaves the file as it is.
    After False, the file's revision may have moved. An idle program is in the way only on a SQLite
    with the WAL-reset bug, or without `beside_others`.
    """
    if not has_wal_content(handle.real):
        return True
    if handle.unwritable or handle.con.in_transaction:
        return False
    handle.require_in_place()
    has_bug = versions.has_wal_reset_bug()
    if (has_bug or not beside_others) and handle.is_open_elsewhere():
        return False
    if has_bug:
        return _checkpoint_alone(handle)
    # The passive pass does the slow part without keeping the app from writing.
    return handle.checkpoint("PASSIVE") and handle.checkpoint("TRUNCATE")


def _checkpoint_alone(handle: Handle) -> bool:
    """Checkpoint under the lock that closing takes, which keeps out a program that starts now.

    That lock is given only if nobody else has the WAL open.
    """
    con, granted = handle.con, None
    con.execute("PRAGMA main.locking_mode = EXCLUSIVE")
    try:
        granted = locks.attempt(lambda: con.execute("BEGIN IMMEDIATE"))
    finally:
        if not granted:
            # A refusal can leave a PENDING lock, which keeps every new connection out and which
            # only closing gives up.
            handle.reopen()
    if not granted:
        return False
    try:
        con.rollback()
        return handle.checkpoint("TRUNCATE")
    finally:
        con.execute("PRAGMA main.locking_mode = NORMAL")
        con.execute("PRAGMA data_version").fetchone()  # The next read unlocks.
