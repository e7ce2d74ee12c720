import pytest

from amicus import catalog
from amicus.engine.in_memory import Tables
from amicus.profile.request import Request
from amicus.sqlite.connection import Connection
from amicus.userfile.extract import Extracted, extract
from tests.helpers import NOW


def tables_of(*users, as_of=NOW):
    files = []
    for user in users:
        with Connection(user.path) as connection:
            files.append(Extracted(user.path.name, extract(connection)))
    request = Request(as_of, catalog.bundled(), app_compat=True)
    return Tables(files, request)


@pytest.fixture
def rows(user):
    """The named columns of a table built from `user`, in the table's own order."""
    return lambda table, *columns, as_of=NOW: tables_of(user, as_of=as_of)[table][columns].rows()
