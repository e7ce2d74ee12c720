import pytest

from amicus.sqlite.connection import Connection


@pytest.fixture
def connection(user):
    """Ours, with a commit in the WAL."""
    with Connection(user.path) as opened:
        with opened.write() as con:
            con.execute("INSERT INTO amicus_usage VALUES ('2026-01-01', 1)")
        yield opened
