"""`refresh_all` in this process, recorded in the instance that `amicus dev` shows."""

import dagster as dg
import filelock
from sqlalchemy.exc import DBAPIError

from amicus.assets.write_back import EveryFileFailed
from amicus.errors import AmicusError, FileError
from amicus.fleet import warehouse
from amicus.fleet.refresh import Refresh
from amicus.pipelines import event_log, history, instance, settings
from amicus.pipelines.factory import build_definitions

_OVERRIDES = {
    "telemetry": {"enabled": False},
    # Capturing stdout and stderr would take the terminal from the progress bar.
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    },
}
# The caller reports failures, in one line. The instance's log still gets everything.
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_TAGS = {"amicus/started_by": "command"}


def materialize_all(refresh: Refresh) -> None:
    keep = settings.keep_runs()
    job = build_definitions(refresh).resolve_job_def("refresh_all")
    folder = instance.prepare()
    try:
        # Two first runs would both create the instance's tables, or delete one old run.
        with filelock.FileLock(folder / "amicus.lock", mode=0o600):
            opened = dg.DagsterInstance.local_temp(str(folder), overrides=_OVERRIDES)
            history.trim(opened, _TAGS, keep)
        with opened, event_log.kept_open(opened):
            job.execute_in_process(_QUIET, opened, tags=_TAGS)
    except EveryFileFailed:
        # The run's report names each of them. Their old rows must still leave the warehouse.
        for table in warehouse.TABLES:
            refresh.build(table)
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except DBAPIError as error:
        raise FileError(folder, f"Dagster cannot record the run: {error.orig}") from error
    except dg.DagsterError as error:
        raise AmicusError(str(error)) from error
