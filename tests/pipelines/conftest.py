import dagster as dg
import pytest

from amicus.pipelines import instance as instance_folder
from amicus.pipelines.mount import build_defs
from tests.browser import browser  # noqa: F401


@pytest.fixture
def source(user):
    return user.path.parent


@pytest.fixture
def defs(source):
    return build_defs(source)


@pytest.fixture
def instance():
    with dg.DagsterInstance.from_config(str(instance_folder.prepare())) as opened:
        yield opened
