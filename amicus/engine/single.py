"""One open file, from extraction to write-back, in memory."""

import json
import logging
from dataclasses import replace
from pathlib import Path

from amicus.engine import invariants
from amicus.engine.in_memory import Tables
from amicus.engine.profiles import signal_rows
from amicus.engine.updates import KnownFile, profile_sources, sources_of, updates
from amicus.profile import prose
from amicus.profile.app_hash import app_hash
from amicus.profile.draft import facts_of
from amicus.profile.request import Request
from amicus.profile.sections import SECTIONS
from amicus.profile.signals import Focus
from amicus.sqlite.connection import Connection
from amicus.text import printable
from amicus.userfile.extract import Extracted, extract
from amicus.userfile.publish import StaleError, Update, publish
from amicus.userfile.stored import Rows
from amicus.userfile.targets import MONTHS, PROFILE

log = logging.getLogger(__name__)

_ATTEMPTS = 3
_BAD_ROWS_LOGGED = 10


def refresh(connection: Connection, request: Request) -> tuple[Update, bool]:
    """The result, and whether the file holds it. One that never holds still is left as it is."""
    for attempt in range(_ATTEMPTS):
        update, tables = _computed(connection, request)
        if attempt == 0:
            _log_bad_rows(connection, tables)
        try:
            if update.writes_anything:
                publish(connection, update)
        except StaleError:
            continue
        return update, True
    return update, False


def preview(connection: Connection, request: Request) -> Update:
    return _computed(connection, request)[0]


def explain(connection: Connection, request: Request) -> list[prose.SectionExplanation]:
    """Empty for someone who has opted out."""
    if (tables := _tables(connection, request, "profiles")) is None:
        return []
    (row,) = map(json.loads, signal_rows(tables, request.rules)["signals"])
    row |= {s.query: tables[s.query].drop("user_key").to_dicts() for s in SECTIONS if s.query}
    leaders = tables["current_focus"].select(*Focus.__annotations__).iter_rows()
    leader = next(
        (Focus(book_id=b, chapters_in_range=n, days_in_range=d) for b, n, d in leaders), None
    )
    facts, choices = facts_of(row, request)
    return prose.explain(replace(facts, leading_book=leader), choices)


def hash_of_the_app(connection: Connection, request: Request) -> str | None:
    tables = _tables(connection, request._replace(app_compat=True), "app_signals")
    return None if tables is None else app_hash(tables["app_signals"].row(0, named=True))


def monthly_rows(connection: Connection, request: Request) -> Rows:
    if (tables := _tables(connection, request, MONTHS.made_from)) is None:
        return []
    return list(map(list, tables[MONTHS.made_from].select(*MONTHS.columns).iter_rows()))


def _tables(connection: Connection, request: Request, wanted: str) -> Tables | None:
    snapshot = extract(
        connection,
        require_opt_in=request.require_opt_in,
        sources=lambda stored: sources_of(wanted),
        with_copies=False,
    )
    return None if snapshot.opted_out else Tables([Extracted("user", snapshot)], request)


def _computed(connection: Connection, request: Request) -> tuple[Update, Tables]:
    snapshot = extract(
        connection,
        require_opt_in=request.require_opt_in,
        sources=lambda stored: profile_sources(request.choices(stored.choices), request.rules),
        with_copies=False,
    )
    file = Extracted("user", snapshot)
    tables = Tables([file], request)
    targets = [] if snapshot.opted_out else [PROFILE]
    invariants.enforce(tables, request.rules, targets)
    (update,) = updates([KnownFile.of(file)], tables, request, targets, with_copies=False)
    return update, tables


def _log_bad_rows(connection: Connection, tables: Tables) -> None:
    found = {"user_files.bad_rows", *(name for name in tables if name.endswith(".bad_rows"))}
    bad_rows = [row for name in sorted(found) for row in tables[name].iter_rows()]
    name = printable(Path(connection.path).name)
    for _, table, key, reason in bad_rows[:_BAD_ROWS_LOGGED]:
        log.warning("%s: %s row %r is left out: %s", name, table, key, reason)
    if more := len(bad_rows[_BAD_ROWS_LOGGED:]):
        log.warning("%s: %d more rows are left out", name, more)
