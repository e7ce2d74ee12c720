import shutil

import pytest

from amicus import demo
from amicus.engine.raw import RAW_TABLES
from amicus.engine.steps import STEPS
from tests.helpers import NOW, User

TABLES = ("user_files", *RAW_TABLES, *(name for step in STEPS.values() for name in step.outputs))


@pytest.fixture(scope="session")
def _sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    demo.generate(folder, 40, as_of=NOW)
    return folder


@pytest.fixture
def fleet(_sample, tmp_path):
    """Copies 40 lifelike users to a new folder, by name."""
    return lambda name="fleet": shutil.copytree(_sample, tmp_path / name)


def results(folder):
    """What the pipeline stored in each file."""
    users = {path.relative_to(folder): User(path) for path in folder.rglob("*.db")}
    return {key: (user.cached(), user.months()) for key, user in users.items()}


def warehouse_rows(run, names=TABLES):
    """Read back from the disk, in the order that they are stored in."""
    return {name: run.table(name).rows() for name in names}
