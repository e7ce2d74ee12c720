"""Keeping Dagster's run history to a bounded size. It has no setting for that."""

from pathlib import Path

import dagster as dg
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable
from dagster._core.storage.event_log.sqlite.sqlite_event_log import SqliteEventLogStorage

from amicus.pipelines.jobs import refresh_all

_DELETED_AT_ONCE = 20  # A backlog must not hold up a sensor's tick.


def trim(instance: dg.DagsterInstance, started_by: dict[str, str], keep: int) -> None:
    """Of the runs of `refresh_all` with those tags that succeeded, keep the latest."""
    ours = dg.RunsFilter(
        job_name=refresh_all.name, statuses=[dg.DagsterRunStatus.SUCCESS], tags=started_by
    )
    for run_id in instance.get_run_ids(ours, limit=keep + _DELETED_AT_ONCE)[keep:]:
        instance.delete_run(run_id)
        _free_the_space(instance, run_id)


def _free_the_space(instance: dg.DagsterInstance, run_id: str) -> None:
    """Dagster leaves a deleted run's output, its check results and its emptied file behind."""
    instance.compute_log_manager.delete_logs(prefix=[run_id])
    log = instance.event_log_storage
    if type(log) is SqliteEventLogStorage:
        results = AssetCheckExecutionsTable
        with log.index_connection() as con:
            con.execute(results.delete().where(results.c.run_id == run_id))
        for suffix in ("", "-wal", "-shm"):
            Path(log.path_for_shard(run_id) + suffix).unlink(missing_ok=True)
