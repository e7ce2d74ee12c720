"""Trimming Dagster's run history, which has no setting for that."""

import dagster as dg

_DELETED_AT_ONCE = 20  # A backlog must not hold up a sensor's tick.


def trim(instance: dg.DagsterInstance, job: str, started_by: dict[str, str], keep: int) -> None:
    """Delete all but the latest of the job's successful runs that have those tags."""
    ours = dg.RunsFilter(job_name=job, statuses=[dg.DagsterRunStatus.SUCCESS], tags=started_by)
    for record in instance.get_run_records(ours, limit=keep + _DELETED_AT_ONCE)[keep:]:
        instance.delete_run(record.dagster_run.run_id)
