"""The lock on a warehouse's folder, which the runs on one source take in turn."""

import logging
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from amicus import home, limits
from amicus.errors import LockedError, writing_to

log = logging.getLogger(__name__)

WORK = "work"  # A folder of unfinished tables. It lasts as long as the lock.
_HOLDER = f"{WORK}/holder"  # Names the process that has the lock.
_QUIET_SECONDS = 0.2  # A shorter wait is not worth a word.


@contextmanager
def claimed(folder: Path, wait: float | None = None) -> Iterator[None]:
    """Hold the lock, after any other run on this source. Its holder may claim it again."""
    lock = _lock(home.private_folder(folder))
    with ExitStack() as held:
        if not lock.is_locked:
            with writing_to(folder):
                _acquire(folder, lock, limits.RUN_WAIT_SECONDS if wait is None else wait)
                held.callback(lock.release)
                held.callback(_remove_work, folder)
                _remove_work(folder)  # A killed run's.
                home.private_folder(folder / WORK)
                home.private_folder(folder / "warehouse")
                (folder / _HOLDER).write_text(f"process {os.getpid()}", "utf-8")
        yield


def is_claimed(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    try:
        with _lock(folder).acquire(blocking=False) as lock:
            return lock.lock_counter > 1
    except filelock.Timeout:
        return True


def _acquire(folder: Path, lock: filelock.BaseFileLock, wait: float) -> None:
    deadline = time.monotonic() + wait
    with suppress(filelock.Timeout):
        lock.acquire(timeout=_QUIET_SECONDS)
        return
    log.warning("Waiting for another run on this source to finish: %s.", _holder(folder))
    try:
        lock.acquire(timeout=max(deadline - time.monotonic(), 0))
    except filelock.Timeout:
        cause = f"locked by {_holder(folder)} for over {wait:g} seconds"
        raise LockedError(folder, cause) from None


def _holder(folder: Path) -> str:
    with suppress(FileNotFoundError):  # It has only just taken the lock.
        return (folder / _HOLDER).read_text("utf-8")
    return "another process"


def _remove_work(folder: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(folder / WORK)


def _lock(folder: Path) -> filelock.BaseFileLock:
    # The system frees it when its holder dies, so a killed run needs no clean-up.
    return filelock.FileLock(folder / "lock", mode=0o600, is_singleton=True)
