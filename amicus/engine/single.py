"""One open file, from extraction to write-back, in memory."""

import logging
import time
from pathlib import Path

from amicus import limits
from amicus.engine.raw import raw_tables
from amicus.engine.steps import Context
from amicus.engine.tables import Tables
from amicus.engine.updates import updates
from amicus.errors import FileError
from amicus.profile import prose
from amicus.profile.draft import signals_from_row
from amicus.profile.sections import Facts
from amicus.profile.signals import Focus
from amicus.profile.words import Names
from amicus.sqlite.connection import Connection
from amicus.text import printable
from amicus.userfile.extract import Extracted, extract
from amicus.userfile.publish import StaleError, Update, publish
from amicus.userfile.request import Request
from amicus.userfile.stored import write_stored

log = logging.getLogger(__name__)

_ATTEMPTS_WITHOUT_LOCK = 3
_BAD_ROWS_LOGGED = 10


def refresh(connection: Connection, request: Request) -> Update:
    """Bring the file up to date, even while the app keeps changing it."""
    quickest = float("inf")
    for attempt in range(_ATTEMPTS_WITHOUT_LOCK):
        started = time.monotonic()
        tables = _extracted(connection, request)
        update = _update(tables)
        quickest = min(quickest, time.monotonic() - started)
        if attempt == 0 and not request.months:  # A run has its own report of them.
            _log_bad_rows(connection, tables)
        try:
            if update.writes_anything:
                publish(connection, update)
        except StaleError:
            continue
        return update
    if quickest >= limits.LAST_RESORT_SECONDS:
        raise _too_busy(connection)
    return _refresh_under_lock(connection, request)


def preview(connection: Connection, request: Request) -> Update:
    return _update(_extracted(connection, request))


def explain(connection: Connection, request: Request) -> list[prose.SectionExplanation]:
    tables = _extracted(connection, request)
    leaders = tables["current_focus"].select(*Focus.__annotations__).iter_rows()
    facts = Facts(
        signals_from_row(tables["profile_signals"].row(0, named=True)),
        Names(request.catalog),
        request.as_of,
        next((Focus(book_id=b, chapters_in_range=n, days_in_range=d) for b, n, d in leaders), None),
    )
    return prose.explain(facts, tables["user_files"].row(0, named=True)["hidden"])


def _refresh_under_lock(connection: Connection, request: Request) -> Update:
    with connection.write() as con:
        deadline = time.monotonic() + limits.LAST_RESORT_SECONDS

        def in_time() -> None:
            if time.monotonic() >= deadline:
                raise _too_busy(connection)

        try:
            with connection.time_limit(limits.LAST_RESORT_SECONDS):
                tables = _extracted(connection, request)
        except TimeoutError:
            raise _too_busy(connection) from None
        tables.before_each_step = in_time
        update = _update(tables)
        write_stored(con, update.before, update.after, force=update.force)
    return update


def _extracted(connection: Connection, request: Request) -> Tables:
    profile_only = not request.months
    file = Extracted("user", extract(connection, profile_only=profile_only))
    return Tables(raw_tables([file], request, profile_only=profile_only), Context(request))


def _update(tables: Tables) -> Update:
    request = tables.context.request
    (update,) = updates(tables, request, profile_only=not request.months)
    return update


def _log_bad_rows(connection: Connection, tables: Tables) -> None:
    found = [name for name in tables.shapes if name.endswith(".bad_rows")]
    bad_rows = [row for name in found for row in tables[name].iter_rows()]
    name = printable(Path(connection.path).name)
    for _, table, key, reason in bad_rows[:_BAD_ROWS_LOGGED]:
        log.warning("%s: %s row %r is left out: %s", name, table, key, reason)
    if more := len(bad_rows[_BAD_ROWS_LOGGED:]):
        log.warning("%s: %d more rows are left out", name, more)


def _too_busy(connection: Connection) -> FileError:
    return FileError(connection.path, "kept changing while it was read; try when the app is idle")
