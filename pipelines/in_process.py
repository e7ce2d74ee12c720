"""`refresh_all` in this process, for `amicus run`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import dagster as dg
import filelock
from sqlalchemy.exc import DBAPIError

from amicus import home
from amicus.assets.resources import Mount
from amicus.assets.write_back import EveryFileFailed
from amicus.engine.pipeline import Pipeline
from amicus.errors import AmicusError, FileError
from amicus.pipelines import history, instance
from amicus.pipelines.environment import Deployment
from amicus.pipelines.jobs import build_definitions
from amicus.settings import Settings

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


def refresh_all(pipeline: Pipeline, settings: Settings) -> None:
    """Run the job, and record it in the instance that `amicus dev` shows."""
    job = build_definitions(Mount(None, pipeline), settings).resolve_job_def(_JOB)
    try:
        with _instance() as opened, suppress(EveryFileFailed):  # The summary names each of them.
            job.execute_in_process(_QUIET, opened, tags=_TAGS)
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except DBAPIError as error:
        raise FileError(home.dagster(), f"Dagster cannot record the run: {error.orig}") from error
    except dg.DagsterError as error:
        raise AmicusError(str(error)) from error


@contextmanager
def _instance() -> Iterator[dg.DagsterInstance]:
    keep = Deployment.from_environment("keep_runs").keep_runs
    with instance.plainly_named(instance.prepare()) as folder:
        # Two first runs would both create the instance's tables, or delete one old run.
        with filelock.FileLock(folder / "amicus.lock", mode=0o600):
            opened = dg.DagsterInstance.local_temp(str(folder), overrides=_OVERRIDES)
            history.trim(opened, _JOB, _TAGS, keep)
        with opened:
            yield opened
