"""What starts runs: the nightly schedule, and the sensor on the source."""

import dagster as dg

from amicus.assets.resources import Mount
from amicus.fleet import changes
from amicus.fleet.opening import path_of
from amicus.fleet.workspace import Workspace
from amicus.pipelines import history
from amicus.pipelines.environment import Deployment
from amicus.userfile.consent import opt_in_is_required

_MOST_TRIES = 3
_NEXT = "The next change, or the schedule, starts another."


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
        source, instance = path_of(deployment), context.instance
        if Workspace.of(source).is_claimed():
            return dg.SkipReason("A run is at work on the source.")
        for started_by in (tags, {"dagster/schedule_name": mount.named("nightly_refresh")}):
            history.fail_killed_runs(instance, job, started_by)
        last_run, at_last_run, now = changes.content(
            source, opt_in_is_required(deployment.require_opt_in)
        )
        if now == at_last_run:
            return dg.SkipReason("Nothing has changed.")
        records = instance.get_run_records(dg.RunsFilter(tags=tags), limit=_MOST_TRIES)
        runs = [record.dagster_run for record in records]
        if context.cursor == (asked_for := f"{last_run} {now}"):
            if not runs or not runs[0].is_finished:
                return dg.SkipReason("Changes are waiting for a run that has been asked for.")
            if runs[0].status == dg.DagsterRunStatus.CANCELED:
                return dg.SkipReason(f"Changes are waiting: the run was cancelled. {_NEXT}")
            if len(runs) == _MOST_TRIES and all(run.is_failure for run in runs):
                return dg.SkipReason(f"Changes are waiting: {_MOST_TRIES} runs failed. {_NEXT}")
        context.update_cursor(asked_for)
        history.trim(instance, job, tags, deployment.keep_runs)
        # No run key: content can return to an earlier state, and Dagster would skip that run.
        return dg.RunRequest()

    return sensor
