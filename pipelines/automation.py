"""What starts runs: the nightly schedule, and the sensor on the source."""

import time
from collections.abc import Sequence

import dagster as dg

from amicus.assets.resources import Mount
from amicus.engine import builtin
from amicus.fleet import changes
from amicus.pipelines import history
from amicus.settings import Settings
from amicus.warehouse import lock, recorded
from amicus.warehouse.locating import folder_of
from amicus.warehouse.store import Warehouse

_MOST_TRIES = 3
_NEXT = "The next change, or the schedule, starts another."
_SILENT_SECONDS = 300
_ENDED_WELL = {dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.CANCELED}


def nightly(mount: Mount, mounted: Settings) -> dg.ScheduleDefinition:
    name, job = mount.named("nightly_refresh"), mount.named("refresh_all")

    @dg.schedule(
        name=name,
        job_name=job,
        description="Profiles also age by the clock, which the sensor does not see.",
        cron_schedule=mounted.cron,
        execution_timezone=mounted.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest:
        history.trim(context.instance, job, {"dagster/schedule_name": name}, mounted.keep_runs)
        return dg.RunRequest()

    return schedule


def on_change(mount: Mount, mounted: Settings) -> dg.SensorDefinition:
    name, job = mount.named("source_changed"), mount.named("refresh_all")
    tags = {"dagster/sensor_name": name}

    @dg.sensor(
        name=name,
        job_name=job,
        description="Starts a run when the tables that we read have changed in any file.",
        minimum_interval_seconds=mounted.sensor_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        settings, instance = mount.refresh.settings(), context.instance
        runs = instance.get_run_records(dg.RunsFilter(tags=tags), limit=_MOST_TRIES)
        # A run holds the lock only during each step, so its own record says that it is not over.
        if lock.is_claimed(folder := folder_of(settings)) or (
            runs and not (runs[0].dagster_run.is_finished or _was_killed(runs[0], instance))
        ):
            return dg.SkipReason("A run is at work on the source, or has been asked for.")
        recorded.require_kept(folder, settings)  # The sensor opens files too.
        warehouse = Warehouse(folder)
        content = changes.waiting(warehouse, builtin.load(settings), settings)
        if (
            content
            and content == context.cursor
            and (reason := _reason_not_to_repeat(runs, warehouse))
        ):
            return dg.SkipReason(reason)
        context.update_cursor(content or "")
        if not content:
            return dg.SkipReason("Nothing has changed, except perhaps in files that are busy.")
        history.trim(instance, job, tags, mounted.keep_runs)
        # No run key: content can return to an earlier state, and Dagster would skip that run.
        return dg.RunRequest()

    return sensor


def _reason_not_to_repeat(runs: Sequence[dg.RunRecord], warehouse: Warehouse) -> str | None:
    """Say why not to ask again for the same content. `runs` are the sensor's, the latest first."""
    if not runs:
        return "Changes are waiting for a run that has been asked for."
    statuses = [record.dagster_run.status for record in runs]
    if statuses[0] == dg.DagsterRunStatus.CANCELED:
        return f"Changes are waiting: the run was cancelled. {_NEXT}"
    if len(runs) == _MOST_TRIES and _ENDED_WELL.isdisjoint(statuses):
        return f"Changes are waiting: {_MOST_TRIES} runs failed. {_NEXT}"
    is_untouched = warehouse.metadata.read_at < int(runs[0].start_time or 0)
    if statuses[0] == dg.DagsterRunStatus.SUCCESS and is_untouched:
        return (
            f"Stopped: the last run succeeded, and left nothing in {warehouse.folder}."
            " The sensor and its runs must see the same AMICUS_HOME."
        )
    return None


def _was_killed(record: dg.RunRecord, instance: dg.DagsterInstance) -> bool:
    """A run that was killed outright stays "started", and logs nothing more."""
    run = record.dagster_run
    events = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
    last_sign = max([record.update_timestamp.timestamp(), *(event.timestamp for event in events)])
    return run.status != dg.DagsterRunStatus.QUEUED and time.time() - last_sign > _SILENT_SECONDS
