import pytest

from amicus.sqlite.connection import Connection
from tests.safety import files


@pytest.fixture
def reader(tmp_path):
    """A user with a history, alone in its folder, and never yet written by us."""
    return files.reader(tmp_path / "source" / "user.db")


@pytest.fixture
def short_lock_wait(monkeypatch):
    monkeypatch.setitem(Connection.__init__.__kwdefaults__, "timeout", 0.2)
    monkeypatch.setitem(Connection.to_read.__func__.__kwdefaults__, "timeout", 0.2)
