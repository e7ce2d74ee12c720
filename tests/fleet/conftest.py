import shutil

import pytest

from amicus import demo
from amicus.engine.builtin import builtin
from amicus.engine.tables import tables_of
from tests.helpers import NOW, User

TABLES = tuple(tables_of(builtin()))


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
