"""What starts runs: the nightly schedule, and the sensor on the source."""

from datetime import UTC, datetime, timedelta

import dagster as dg

from amicus.assets.resources import SourceResource
from amicus.fleet import changes
from amicus.fleet.workspace import Workspace
from amicus.pipelines import history
from amicus.pipelines.jobs import refresh_all
from amicus.pipelines.settings import Settings

_MOST_TRIES = 3
_TIME_TO_CLAIM = timedelta(minutes=5)  # From a run's start until it holds the source's lock.


def nightly(settings: Settings) -> dg.ScheduleDefinition:
    @dg.schedule(
        description="Profiles also age by the clock, which the sensor does not see.",
        job=refresh_all,
        cron_schedule=settings.cron,
        execution_timezone=settings.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def nightly_refresh(context: dg.ScheduleEvaluationContext) -> dg.RunRequest:
        tags = {"dagster/schedule_name": nightly_refresh.name}
        history.trim(context.instance, tags, settings.keep_runs)
        return dg.RunRequest()

    return nightly_refresh


def on_change(resource: SourceResource, settings: Settings) -> dg.SensorDefinition:
    @dg.sensor(
        job=refresh_all,
        description="Starts a run when the tables that we read have changed in any file.",
        minimum_interval_seconds=settings.sensor_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def source_changed(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        source = resource.source_path()
        if Workspace(source).is_claimed():
            return dg.SkipReason("A run is at work on the source.")
        at_last_run, now = changes.content(source)
        # Until another run completes, compare with what the last tick saw and asked a run for.
        seen_after, _, seen = (context.cursor or "").partition(" ")
        context.update_cursor(f"{at_last_run} {now}")
        tags = {"dagster/sensor_name": source_changed.name}
        if now == (seen if seen_after == at_last_run else at_last_run):
            failures = 0 if now == at_last_run else _failures_in_a_row(context.instance, tags)
            if not failures:
                return dg.SkipReason("Nothing has changed.")
            if failures >= _MOST_TRIES:
                return dg.SkipReason(f"{failures} runs failed. The next change starts another.")
        history.trim(context.instance, tags, settings.keep_runs)
        # No run key: content can return to an earlier state, and Dagster would skip that run.
        return dg.RunRequest()

    return source_changed


def _failures_in_a_row(instance: dg.DagsterInstance, tags: dict[str, str]) -> int:
    """Call it while no run holds the lock: one that has long been "started" was then killed."""
    long_ago = datetime.now(UTC) - _TIME_TO_CLAIM
    failures = 0
    for record in instance.get_run_records(dg.RunsFilter(tags=tags), limit=_MOST_TRIES):
        status = record.dagster_run.status
        was_killed = status == dg.DagsterRunStatus.STARTED and record.update_timestamp < long_ago
        if not (status == dg.DagsterRunStatus.FAILURE or was_killed):
            break
        failures += 1
    return failures
