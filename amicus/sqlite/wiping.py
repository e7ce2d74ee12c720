"""Getting deleted text off the disk.

`secure_delete` zeroes the row that is deleted, but not the copies that SQLite left in the unused
parts of pages whenever it moved that row. So a wipe rewrites the file with VACUUM, then empties
the WAL. A row in `amicus_pipeline_state` commits with the delete and stays until both are done,
so that a wipe which was held up or killed can be finished by any later process.
"""

import json
import logging
import sqlite3
from contextlib import suppress
from uuid import uuid4

from amicus.errors import FileError, LockedError
from amicus.sqlite.connection import Connection
from amicus.sqlite.schema import rows_if_made

log = logging.getLogger(__name__)

# The app cannot write during a VACUUM, whose time grows with the data that stays. These bound it.
BYTES_BESIDE_OTHERS = 4 * 2**20  # A larger file waits until no other program has it open.
BYTES_UNASKED = 256 * 2**20  # A larger file waits until someone asks for the wipe itself.
_LOCK_WAIT_SECONDS = 0.1

# The row's value is a step and a token. The token keeps the end of one wipe from being taken for
# the end of another that was asked for meanwhile.
_VACUUM, _EMPTY_WAL = "vacuum", "empty_wal"


def require(con: sqlite3.Connection) -> None:
    """Call in the transaction that removes text, and then `after_delete` or `tidy`."""
    con.execute(
        "INSERT OR REPLACE INTO amicus_pipeline_state (name, value_json) VALUES ('wipe', ?)",
        (_step(_VACUUM),),
    )


def after_delete(connection: Connection) -> bool:
    """Returns whether the wipe is done. The delete stands, so trouble is logged, not raised."""
    try:
        if _finish(connection, asked=False):
            return True
        obstacle = "another program has it open"
    except FileError as error:
        obstacle = error.cause
    log.warning(
        "%s: the wipe is pending, so deleted text may still be in the file: %s",
        connection.path,
        obstacle,
    )
    return False


def resume(connection: Connection) -> bool:
    """Finish an earlier wipe, unless another program has the file open. True if none is left."""
    try:
        return not is_pending(connection) or tidy(connection)
    except FileError as error:
        log.info("%s: could not look for a pending wipe: %s", connection.path, error.cause)
        return False


def tidy(connection: Connection) -> bool:
    """Finish a pending wipe and empty the WAL, unless another program has the file open.

    Returns whether nothing is left to do. Nobody asked for this, so trouble is logged, not raised.
    """
    try:
        if is_pending(connection) and (
            connection.is_open_elsewhere() or not _finish(connection, asked=False)
        ):
            return False
        return connection.empty_wal(beside_others=False)
    except FileError as error:
        log.warning("%s: deleted text may still be in the file: %s", connection.path, error.cause)
        return False


def empty_wal(connection: Connection) -> None:
    """For an edit that removes messages: it drops their old pages, without the cost of a wipe."""
    if not connection.empty_wal():
        log.info("%s: removed text stays in the WAL while another program is open", connection.path)


def is_pending(connection: Connection) -> bool:
    return _pending_step(connection) is not None


def is_pending_in(con: sqlite3.Connection, tables: set[str]) -> bool:
    """The same, in the caller's transaction on a file that has these tables."""
    return "amicus_pipeline_state" in tables and _step_in(con) is not None


def finish(connection: Connection) -> bool:
    """False if another program is in the way. Any other obstacle is a `FileError`."""
    return _finish(connection, asked=True)


def _finish(connection: Connection, *, asked: bool) -> bool:
    with connection.one_thread(), suppress(LockedError):
        if (step := _pending_step(connection)) is None:
            return True
        connection.require_writable()
        if not step.startswith(f'["{_EMPTY_WAL}"'):
            if not _vacuum(connection, asked=asked):
                return False
            done, step = step, _step(_EMPTY_WAL)
            if not _replace(connection, done, step):
                return False
        return connection.empty_wal() and _replace(connection, step, None)
    return False


def _vacuum(connection: Connection, *, asked: bool) -> bool:
    size = _bytes_in_use(connection)
    if size > BYTES_UNASKED and not asked:
        raise FileError(
            connection.path,
            f"a file of over {BYTES_UNASKED // 2**20} MiB is wiped only by `amicus chats wipe`"
            " or finish_wipe()",
        )
    if size > BYTES_BESIDE_OTHERS and connection.is_open_elsewhere():
        return False
    connection.require_sound()  # A copy of damaged pages could drop rows that can still be saved.
    connection.vacuum(_LOCK_WAIT_SECONDS)
    return True


def _bytes_in_use(connection: Connection) -> int:
    with connection.read() as con:
        size, pages, free = (
            int(con.execute(f"PRAGMA {name}").fetchone()[0])
            for name in ("page_size", "page_count", "freelist_count")
        )
    return (pages - free) * size


def _step(name: str) -> str:
    return json.dumps([name, uuid4().hex])


def _pending_step(connection: Connection) -> str | None:
    with connection.read() as con:
        return _step_in(con)


def _step_in(con: sqlite3.Connection) -> str | None:
    query = "SELECT value_json FROM amicus_pipeline_state WHERE name = 'wipe'"
    return next((str(value) for (value,) in rows_if_made(con, query)), None)


def _replace(connection: Connection, done: str, following: str | None) -> bool:
    """Record a step's end. False if a later delete has asked for a wipe of its own."""
    row = "name = 'wipe' AND value_json = ?"
    with connection.write(_LOCK_WAIT_SECONDS) as con:
        if following is None:
            con.execute(f"DELETE FROM amicus_pipeline_state WHERE {row}", (done,))
        else:
            update = f"UPDATE amicus_pipeline_state SET value_json = ? WHERE {row}"
            con.execute(update, (following, done))
        return _pending_step(connection) == following
