import pytest

from amicus import catalog
from amicus.engine.raw import raw_tables
from amicus.engine.steps import Context
from amicus.engine.tables import Tables
from amicus.sqlite.connection import Connection
from amicus.userfile.extract import Extracted, extract
from amicus.userfile.request import Request
from tests.helpers import NOW


def tables_of(*users, as_of=NOW):
    files = []
    for user in users:
        with Connection(user.path) as connection:
            files.append(Extracted(user.path.name, extract(connection)))
    request = Request(as_of, catalog.bundled())
    return Tables(raw_tables(files, request), Context(request))


@pytest.fixture
def rows(user):
    """The named columns of a table built from `user`, in the table's own order."""
    return lambda table, *columns, as_of=NOW: tables_of(user, as_of=as_of)[table][columns].rows()
