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


@pytest.fixture
def tick(defs, instance):
    """Evaluates the sensor as the daemon would. Returns how many runs it asked for."""
    sensor, cursor = defs.resolve_sensor_def("source_changed"), None

    def evaluate():
        nonlocal cursor
        with dg.build_sensor_context(instance, cursor=cursor, definitions=defs) as context:
            result = sensor.evaluate_tick(context)
        cursor, evaluate.said = result.cursor, result.skip_message
        assert all(request.run_key is None for request in result.run_requests)
        return len(result.run_requests)

    return evaluate


@pytest.fixture
def record_run(defs, instance):
    """Puts a run of the sensor's in the history, as one that got no work done."""
    job, tags = defs.resolve_job_def("refresh_all"), {"dagster/sensor_name": "source_changed"}
    return lambda status: instance.create_run_for_job(
        job, status=dg.DagsterRunStatus[status], tags=tags
    )
