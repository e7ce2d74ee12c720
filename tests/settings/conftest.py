import shutil
import sys

import pytest

from tests.fleet.conftest import CONSENTED
from tests.helpers import User
from tests.manual import ROOT

PROJECT_FILE = """
source = "backups"
warehouse = "prod"
write_back = false
require_opt_in = true

[rules]
extensions = ["our_study:extension"]
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder. It has an extension, and the backups of Ann, who consented, and Bob."""
    folder = shutil.copytree(ROOT / "examples" / "study_time", tmp_path / "project")
    User(folder / "backups" / "ann.db").read("job", 1, 2, 3, 4, 5).prefers(*CONSENTED)
    User(folder / "backups" / "bob.db").read("ruth", 1)
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return folder


@pytest.fixture
def project(folder):
    """The same, with a project file."""
    (folder / "amicus.toml").write_text(PROJECT_FILE)
    return folder


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    """Moves to an empty working folder, when it is called."""

    def go():
        (other := tmp_path / "elsewhere").mkdir()
        monkeypatch.chdir(other)

    return go
