"""Running the real jobs, and reading what they told Dagster."""

from contextlib import contextmanager
from functools import cache
from unittest import mock

import dagster as dg

from amicus.pipelines.mount import build_defs
from tests.helpers import NOW, Run

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@cache
def _job(name):
    return build_defs(None, automation=False).resolve_job_def(name)


def launch(source, as_of=NOW, *, job="refresh_all", assets=None, instance=None, **settings):
    """A job, or some of its assets."""
    config = {"source": str(source), "as_of": as_of and str(as_of), **settings}
    return _job(job).execute_in_process(
        QUIET | {"resources": {"refresh": {"config": config}}},
        instance,
        asset_selection=assets and [dg.AssetKey(name) for name in assets],
        raise_on_error=False,
    )


def materialize(source, name, as_of=None, **settings):
    """One asset alone, which must succeed."""
    settings = {key: value for key, value in settings.items() if value is not None}
    assert launch(source, as_of, assets=[name], **settings).success


@cache
def _regeneration(source):
    return build_defs(source, automation=False).resolve_job_def("regenerate_profile")


def regenerate(source, instance=None, **config):
    job = _regeneration(source)
    return job.execute_in_process({"as_of": str(NOW)} | config, instance, raise_on_error=False)


def run(source, as_of=NOW, **settings):
    """`refresh_all`, which must succeed."""
    result = launch(source, as_of, **settings)
    assert result.success, [event.event_specific_data for event in result.get_step_failure_events()]
    return Run(source)


def materialized(result):
    """Each materialized asset's metadata, as plain values."""
    events = [event.materialization for event in result.get_asset_materialization_events()]
    return {event.asset_key.to_user_string(): plain(event.metadata) for event in events}


def observed(result):
    """The same for each asset that was only observed."""
    found = (
        e.asset_observation_data.asset_observation for e in result.get_asset_observation_events()
    )
    return {each.asset_key.to_user_string(): plain(each.metadata) for each in found}


def logged(result, instance):
    return "\n".join(entry.user_message for entry in instance.all_logs(result.run_id))


@contextmanager
def watching(instance, hear):
    """Calls `hear` with each entry of a run's log, as it is stored."""
    store = instance.handle_new_event

    def heard(entry, **options):
        store(entry, **options)
        hear(entry)

    with mock.patch.object(instance, "handle_new_event", heard):
        yield


def failed_checks(result):
    return {c.check_name: c for c in result.get_asset_check_evaluations() if not c.passed}


def plain(metadata):
    return {key: item.value for key, item in metadata.items()}
