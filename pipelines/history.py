"""Tending Dagster's run history, which has no setting for either of these."""

from datetime import UTC, datetime, timedelta

import dagster as dg

_DELETED_AT_ONCE = 20  # A backlog must not hold up a sensor's tick.
_SILENCE = timedelta(minutes=5)
_ACTIVE = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]


def trim(instance: dg.DagsterInstance, job: str, started_by: dict[str, str], keep: int) -> None:
    """Of the job's runs with those tags that succeeded, keep the latest."""
    ours = dg.RunsFilter(job_name=job, statuses=[dg.DagsterRunStatus.SUCCESS], tags=started_by)
    for record in instance.get_run_records(ours, limit=keep + _DELETED_AT_ONCE)[keep:]:
        instance.delete_run(record.dagster_run.run_id)


def fail_killed_runs(instance: dg.DagsterInstance, job: str, started_by: dict[str, str]) -> None:
    """A run that was killed outright stays "started", and holds its place in the run queue.

    Call it while no run holds the source's lock: one that has long been silent is then dead.
    """
    long_ago = (datetime.now(UTC) - _SILENCE).timestamp()
    active = dg.RunsFilter(job_name=job, statuses=_ACTIVE, tags=started_by)
    for record in instance.get_run_records(active):
        run = record.dagster_run
        last = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
        if max([record.update_timestamp.timestamp(), *(e.timestamp for e in last)]) < long_ago:
            instance.report_run_failed(run, "The run's process has gone.")
