import shutil

import polars as pl
import pytest

from amicus import demo
from amicus.engine.builtin import builtin
from amicus.engine.tables import tables_of
from tests.helpers import NOW, User

TABLES = tuple(tables_of(builtin()))
CONSENTED = ("amicus_opt_in_accepted_at", "2026-01-01T00:00:00.000Z")


@pytest.fixture(scope="session")
def _sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    demo.generate(folder, 40, as_of=NOW)
    return folder


@pytest.fixture
def fleet(_sample, tmp_path):
    """Copies 40 lifelike users to a new folder, by name."""
    return lambda name="fleet": shutil.copytree(_sample, tmp_path / name)


@pytest.fixture
def run(cli):
    """`amicus run` as of NOW, without Dagster."""
    return lambda source, *flags: cli("run", source, "--as-of", NOW, "--no-history", *flags)


def results(folder):
    """What the pipeline stored in each file."""
    users = {path.relative_to(folder): User(path) for path in folder.rglob("*.db")}
    return {key: (user.cached(), user.months()) for key, user in users.items()}


def warehouse_rows(run, names=TABLES):
    """Read back from the disk, in the order that they are stored in."""
    return {name: run.table(name).rows() for name in names}


def contents(folder, pattern="*"):
    return {path: path.read_bytes() for path in folder.rglob(pattern) if path.is_file()}


def everything_under(folder):
    """Each file's bytes, as text. Parquet is compressed, so its rows are added."""
    return "".join(
        repr((content, pl.read_parquet(content).rows() if path.suffix == ".parquet" else None))
        for path, content in contents(folder).items()
        if not path.name.startswith("catalog_")
    )
