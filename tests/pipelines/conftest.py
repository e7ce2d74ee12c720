import dagster as dg
import pytest

from amicus.pipelines import instance as instance_folder
from amicus.pipelines.factory import build_deployment
from amicus.pipelines.settings import Settings
from tests.browser import browser  # noqa: F401
from tests.helpers import NOW


@pytest.fixture
def defs(user):
    """The deployment, on the folder that holds `user`."""
    return build_deployment(Settings(source=str(user.path.parent)))


@pytest.fixture
def instance():
    with dg.DagsterInstance.from_config(str(instance_folder.prepare())) as opened:
        yield opened


@pytest.fixture
def launch(defs):
    """Runs a job, or some of the assets, at NOW."""

    def run(job="refresh_all", *, assets=None, config=None):
        return defs.resolve_job_def(job).execute_in_process(
            config or {"resources": {"refresh": {"config": {"as_of": str(NOW)}}}},
            asset_selection=assets and [dg.AssetKey(name) for name in assets],
            raise_on_error=False,
        )

    return run


def materialized(result):
    """Each materialized asset's metadata, as plain values."""
    events = [event.materialization for event in result.get_asset_materialization_events()]
    return {
        event.asset_key.to_user_string(): {key: item.value for key, item in event.metadata.items()}
        for event in events
    }
