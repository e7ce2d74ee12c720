import pytest

from amicus.engine import runner, tables
from amicus.engine.builtin import builtin
from amicus.engine.columns import good_rows
from amicus.engine.raw import raw_tables
from amicus.sqlite.connection import Connection
from amicus.userfile.extract import extract
from amicus.userfile.stored import Choices
from tests.helpers import NOW

TABLES = tables.tables_of(builtin())


def tables_of(*users, as_of=NOW):
    """Gives a function from a table's name to its rows, for these users as one batch."""
    sources, files = builtin().sources, {}
    for user in users:
        with Connection(user.path) as connection:
            _, rows = extract(connection, lambda state: sources)
        files[user.path.name] = Choices(app_compat=True), rows
    memory = raw_tables(sources, files)
    return lambda name: good_rows(runner.build(TABLES, [name], memory, as_of)[name])


def studied(user, start, *panels):
    """Adds a study session in which these panels were opened."""
    user.insert("study_sessions", {"chapter_id": "job_1", "started_at": start})
    [(session,)] = user.sql("SELECT max(id) FROM study_sessions")
    event = {"session_id": session, "event_type": "panel_open", "timestamp_ms": 0}
    user.insert("study_session_events", *(event | {"panel_type": panel} for panel in panels))


@pytest.fixture
def rows(user):
    """The named columns of a table built from `user`, in the table's own order."""
    return lambda table, *columns, as_of=NOW: tables_of(user, as_of=as_of)(table)[columns].rows()
