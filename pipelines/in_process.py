"""`refresh_all` in this process, for `amicus run`."""

from contextlib import suppress

import dagster as dg
import filelock
from sqlalchemy.exc import DBAPIError

from amicus import home
from amicus.assets.resources import Mount
from amicus.assets.write_back import EveryFileFailed
from amicus.errors import AmicusError, FileError
from amicus.fleet.opening import Fleet
from amicus.pipelines import history, instance
from amicus.pipelines.environment import Retention, from_environment
from amicus.pipelines.factory import build_definitions

_JOB = "refresh_all"
_OVERRIDES = {
    "telemetry": {"enabled": False},
    # Capturing stdout and stderr would take the terminal from the progress bar.
    "compute_logs": {
        "module": "dagster.core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    },
}
# The caller reports failures, in one line. The instance's log still gets everything.
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_TAGS = {"amicus/started_by": "command"}


def materialize_all(fleet: Fleet, *, with_history: bool) -> None:
    """With history, the run is recorded in the instance that `amicus dev` shows."""
    mount = Mount(None, fleet.request.rules, fleet.listener)
    job = build_definitions(mount, fleet.options).resolve_job_def(_JOB)
    try:
        with (
            _recorded() if with_history else dg.DagsterInstance.ephemeral() as opened,
            suppress(EveryFileFailed),  # The summary names each of them.
        ):
            job.execute_in_process(_QUIET, opened, run_id=fleet.run, tags=_TAGS)
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except DBAPIError as error:
        raise FileError(home.dagster(), f"Dagster cannot record the run: {error.orig}") from error
    except dg.DagsterError as error:
        raise AmicusError(str(error)) from error


def _recorded() -> dg.DagsterInstance:
    keep, folder = from_environment(Retention).keep_runs, instance.prepare()
    # Two first runs would both create the instance's tables, or delete one old run.
    with filelock.FileLock(folder / "amicus.lock", mode=0o600):
        opened = dg.DagsterInstance.local_temp(str(folder), overrides=_OVERRIDES)
        history.trim(opened, _JOB, _TAGS, keep)
    return opened
