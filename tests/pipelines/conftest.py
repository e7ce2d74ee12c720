import runpy
from pathlib import Path

import dagster as dg
import pytest

from amicus.pipelines.mount import build_defs
from tests.browser import browser  # noqa: F401

ROOT = Path(__file__).parents[2]


@pytest.fixture
def source(user):
    return user.path.parent


@pytest.fixture
def defs(source):
    return build_defs(source)


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as opened:
        yield opened


@pytest.fixture
def code_location(monkeypatch):
    """Loads `amicus.pipelines.definitions` afresh, under these AMICUS_ variables."""

    def load(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"AMICUS_{name.upper()}", str(value))
        return runpy.run_path(str(ROOT / "pipelines" / "definitions.py"))["defs"]

    return load
