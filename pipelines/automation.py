"""What starts runs: the nightly schedule, and the sensor on the source."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import dagster as dg

from amicus.assets.resources import Mount
from amicus.engine import builtin
from amicus.fleet import changes
from amicus.fleet.other_warehouses import folder_of
from amicus.pipelines import history
from amicus.pipelines.environment import Deployment
from amicus.warehouse import lock
from amicus.warehouse.store import Warehouse

_MOST_TRIES = 3
_NEXT = "The next change, or the schedule, starts another."
_SILENCE = timedelta(minutes=5)
_ACTIVE = (dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING)


def nightly(mount: Mount, deployment: Deployment) -> dg.ScheduleDefinition:
    name, job = mount.named("nightly_refresh"), mount.named("refresh_all")

    @dg.schedule(
        name=name,
        job_name=job,
        description="Profiles also age by the clock, which the sensor does not see.",
        cron_schedule=deployment.cron,
        execution_timezone=deployment.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest:
        history.trim(context.instance, job, {"dagster/schedule_name": name}, deployment.keep_runs)
        return dg.RunRequest()

    return schedule


def on_change(mount: Mount, deployment: Deployment) -> dg.SensorDefinition:
    name, job = mount.named("source_changed"), mount.named("refresh_all")
    tags = {"dagster/sensor_name": name}

    @dg.sensor(
        name=name,
        job_name=job,
        description="Starts a run when the tables that we read have changed in any file.",
        minimum_interval_seconds=deployment.sensor_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        settings = mount.refresh.settings()
        if lock.is_claimed(folder := folder_of(settings)):
            return dg.SkipReason("A run is at work on the source.")
        work = changes.waiting(Warehouse(folder), builtin.load(settings), settings)
        runs = context.instance.get_run_records(dg.RunsFilter(tags=tags), limit=_MOST_TRIES)
        if work and context.cursor == work and (reason := _reason_to_wait(runs)):
            return dg.SkipReason(reason)
        context.update_cursor(work or "")
        if not work:
            return dg.SkipReason("Nothing has changed, except perhaps in files that are busy.")
        history.trim(context.instance, job, tags, deployment.keep_runs)
        # No run key: content can return to an earlier state, and Dagster would skip that run.
        return dg.RunRequest()

    return sensor


def _reason_to_wait(runs: Sequence[dg.RunRecord]) -> str | None:
    """Say why not to ask again for the same work. `runs` are the sensor's, the latest first."""
    if not runs or not (runs[0].dagster_run.is_finished or _has_failed(runs[0])):
        return "Changes are waiting for a run that has been asked for."
    if runs[0].dagster_run.status == dg.DagsterRunStatus.CANCELED:
        return f"Changes are waiting: the run was cancelled. {_NEXT}"
    if len(runs) == _MOST_TRIES and all(map(_has_failed, runs)):
        return f"Changes are waiting: {_MOST_TRIES} runs failed. {_NEXT}"
    return None


def _has_failed(record: dg.RunRecord) -> bool:
    """A run that was killed outright stays "started", but does not hold the source's lock."""
    is_old = datetime.now(UTC) - record.update_timestamp > _SILENCE
    return record.dagster_run.is_failure or (record.dagster_run.status in _ACTIVE and is_old)
