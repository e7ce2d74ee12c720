"""Refusing a file that is not a user.db, is cut short or is damaged."""

from contextlib import ExitStack

from amicus.errors import FileError, NotAUserDatabaseError
from amicus.sqlite import failures, locks, migrations, versions
from amicus.sqlite.handle import Handle
from amicus.sqlite.schema import Schema, read_schema

APP_TABLES = frozenset(
    {
        "reading_progress",
        "study_session_events",
        "study_plans",
        "study_plan_items",
        "user_notes",
        "bookmarks",
        "verse_highlights",
        "amicus_threads",
        "amicus_messages",
        "amicus_usage",
    }
)


def require_user_file(handle: Handle) -> Schema:
    """Refuse a file that is not the app's, or is a newer release's. Call it in a transaction."""
    schema = read_schema(handle.con)
    if schema.tables.isdisjoint(APP_TABLES):
        raise NotAUserDatabaseError(handle.path, "not a user.db: it has none of the app's tables")
    migrations.require_known(schema, handle.path)
    if handle.at_rest:  # Otherwise a WAL or a journal may hold the missing part.
        _require_whole(handle)
    return schema


def require_sound(handle: Handle) -> None:
    """Refuse a file whose pages are damaged: a write could land on a page still in use."""
    # A newer app's CHECK may call a function that our SQLite lacks.
    switches = ["ignore_check_constraints"]
    if versions.checks_by_writing():
        switches.append("query_only")
    with ExitStack() as afterwards:
        for name in switches:
            afterwards.callback(handle.con.execute, f"PRAGMA {name} = OFF")
            handle.con.execute(f"PRAGMA {name} = ON")
        (verdict,) = locks.first_row(handle.con, "PRAGMA quick_check(1)", handle.timeout)
    # Complaints about pages come first. Others are about single rows, such as a NULL.
    if str(verdict).startswith(("*** in database", "database disk image")):
        raise FileError(handle.path, failures.CORRUPT)


def _require_whole(handle: Handle) -> None:
    """SQLite notices that a page is missing, but reads the missing end of one as zeros."""
    (page_size,) = handle.con.execute("PRAGMA page_size").fetchone()
    if handle.found.file.st_size % page_size:
        raise FileError(handle.path, "is cut short: it ends in the middle of a page")
