"""`refresh_all` in this process, for `amicus run`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from io import StringIO
from typing import NoReturn

import dagster as dg
import filelock
from sqlalchemy.exc import DBAPIError

from amicus import home
from amicus.assets.write_back import EveryFileFailed
from amicus.errors import AmicusError, FileError
from amicus.pipelines import history, instance
from amicus.pipelines.mount import definitions_of
from amicus.settings import Settings

_JOB = "refresh_all"
_ROOM_MB = 8  # For the log of a run.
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


def refresh_all(settings: Settings) -> None:
    """Run the job, and record it in the instance that `amicus dev` shows."""
    if shutil.disk_usage(instance.prepare()).free < _ROOM_MB * 2**20:
        full = FileError(home.dagster(), f"the disk is full: under {_ROOM_MB} MB are free")
        _refuse(full, settings.keep_runs)
    job = definitions_of(settings, automation=False).resolve_job_def(_JOB)
    try:
        # The summary names each file that failed.
        with _instance(settings.keep_runs) as opened, suppress(EveryFileFailed):
            job.execute_in_process(_QUIET, opened, tags=_TAGS)
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except dg.Failure as failure:  # It is worded for the UI, and its cause for a command.
        raise failure.__cause__ or AmicusError(str(failure)) from None
    except DBAPIError as error:
        raise FileError(home.dagster(), f"Dagster cannot record the run: {error.orig}") from error
    except dg.DagsterError as error:
        raise AmicusError(str(error)) from error


def _refuse(error: FileError, keep: int) -> NoReturn:
    """Record a small failed run if that fits. Dagster could not end one that filled the disk."""

    @dg.op
    def extract() -> None:
        raise error

    with suppress(DBAPIError, OSError), redirect_stderr(StringIO()), _instance(keep) as opened:
        job = dg.GraphDefinition(_JOB, node_defs=[extract]).to_job()
        job.execute_in_process(_QUIET, opened, raise_on_error=False, tags=_TAGS)
    raise error


@contextmanager
def _instance(keep: int) -> Iterator[dg.DagsterInstance]:
    with instance.plainly_named(instance.prepare()) as folder:
        # Two first runs would both create the instance's tables, or delete one old run.
        with filelock.FileLock(folder / "amicus.lock", mode=0o600):
            opened = dg.DagsterInstance.local_temp(str(folder), overrides=_OVERRIDES)
            history.trim(opened, _JOB, _TAGS, keep)
        with opened:
            yield opened
