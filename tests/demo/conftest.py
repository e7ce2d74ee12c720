import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from amicus import demo

AS_OF = datetime(2026, 12, 20, 12, tzinfo=UTC)


def query(path, statement, *parameters):
    with closing(sqlite3.connect(path)) as con, con:
        return con.execute(statement, parameters).fetchall()


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """Files that tests share, and so only read."""
    return demo.generate(tmp_path_factory.mktemp("sample"), 150, as_of=AS_OF)
