import pytest

from tests.safety import files


@pytest.fixture
def reader(tmp_path):
    """A user with a history, alone in its folder, and never yet written by us."""
    return files.reader(tmp_path / "source" / "user.db")
