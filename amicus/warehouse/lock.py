"""The lock on a warehouse's folder, which the runs on one source take in turn."""

import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from amicus import home, limits
from amicus.errors import LockedError, writing_to
from amicus.fleet.logs import log

WORK = "work"  # A folder of unfinished tables and copies. It lasts as long as the lock.
_HOLDER = f"{WORK}/holder"  # Names a process, which touches it while it runs.
_HEARTBEAT_SECONDS = 2


@contextmanager
def claimed(folder: Path, wait: float | None = None) -> Iterator[None]:
    """Hold the lock, after any other run on this source. Its holder may claim it again."""
    lock = _lock(home.private_folder(folder))
    with ExitStack() as held:
        if not lock.is_locked:
            with writing_to(folder):
                _acquire(folder, lock, limits.RUN_WAIT_SECONDS if wait is None else wait)
                held.callback(lock.release)
                held.callback(_remove_leftovers, folder)
                _remove_leftovers(folder)
                home.private_folder(folder / WORK)
                home.private_folder(folder / "warehouse")
                held.enter_context(_heartbeat(folder / _HOLDER))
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
    named_in = folder / _HOLDER
    began, has_said = time.time(), False
    while True:
        with suppress(filelock.Timeout):
            lock.acquire(timeout=0.2)
            return
        holder, seen = "another process", time.time()
        with suppress(FileNotFoundError):  # It has only just taken the lock.
            holder, seen = named_in.read_text("utf-8"), named_in.stat().st_mtime
        if not has_said:
            log.warning("Waiting for another run on this source to finish: %s.", holder)
            has_said = True
        if time.time() - max(seen, began) > limits.SILENT_RUN_SECONDS:
            raise LockedError(folder, f"locked by {holder}, which has stopped; end it")
        if time.time() - began > wait:
            raise LockedError(folder, f"locked by {holder} for over {wait:g} seconds")


@contextmanager
def _heartbeat(holder: Path) -> Iterator[None]:
    def beat() -> None:
        while not over.wait(_HEARTBEAT_SECONDS):
            os.utime(holder)

    holder.write_text(f"process {os.getpid()}", "utf-8")
    over, thread = threading.Event(), threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _remove_leftovers(folder: Path) -> None:
    """Remove what we, a killed run or format 4 left. It holds people's rows."""
    for leftovers in (folder / WORK, folder / "bad_rows"):
        if leftovers.exists():
            shutil.rmtree(leftovers)
    for path in list(folder.rglob("*.partial")):
        path.unlink(missing_ok=True)


def _lock(folder: Path) -> filelock.BaseFileLock:
    # The system frees it when its holder dies, so a killed run needs no clean-up.
    return filelock.FileLock(folder / "lock", mode=0o600, is_singleton=True)
