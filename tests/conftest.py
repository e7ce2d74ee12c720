import json
import logging
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from hypothesis import HealthCheck, settings

from amicus.cli import main
from tests.helpers import User

APP_DATABASES = Path(__file__).parents[2] / "shared" / "app-databases"

os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure():
    if Path("amicus.toml").exists():  # It may name real people's files.
        raise pytest.UsageError("the tests' commands would read ./amicus.toml; move it away")


def pytest_xdist_auto_num_workers():
    """One more than the cores, since tests often wait for a lock or for the disk."""
    return psutil.cpu_count() + 1


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Keeps every test away from the real data folder."""
    folder = tmp_path_factory.mktemp("home") / "amicus"
    for name in list(os.environ):
        if name.startswith("AMICUS_") or name == "DAGSTER_HOME":
            monkeypatch.delenv(name)
    monkeypatch.setenv("AMICUS_HOME", str(folder))
    return folder


@pytest.fixture
def app_database(tmp_path):
    """Copies a file that the real app wrote, by name. Skips where those files are absent."""
    if not APP_DATABASES.is_dir():
        pytest.skip("the app's sample databases are not beside this checkout")
    return lambda name: Path(shutil.copyfile(APP_DATABASES / name, tmp_path / name))


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capfd):
    """Runs `amicus ARGS` in this process."""

    def run(*args):
        capfd.readouterr()
        code = main([str(arg) for arg in args])
        return Outcome(code, *capfd.readouterr())

    return run


@pytest.fixture
def logged(caplog):
    """Gives the warnings so far. Outside pytest, a command prints them on stderr."""
    return lambda: [r.getMessage() for r in caplog.records if r.levelno >= logging.WARNING]


@pytest.fixture
def user(tmp_path):
    """An empty user.db, alone in its folder."""
    return User(tmp_path / "source" / "user.db")
