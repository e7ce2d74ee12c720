"""One source's folder under AMICUS_HOME, and the lock that runs on that source take in turn."""

import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

import filelock

from amicus import home, limits
from amicus.errors import LockedError, writing_to
from amicus.fleet.logs import log

_HEARTBEAT_SECONDS = 2


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.warehouse = folder / "warehouse"
        self.work = folder / "work"  # Unfinished tables and copies. It lasts as long as the lock.
        self._holder = self.work / "holder"  # Names a process, which touches it while it runs.

    @classmethod
    def of(cls, source: Path, name: str | None = None) -> Self:
        return cls(home.sources() / (name or home.source_id(source.resolve())))

    @classmethod
    def every(cls) -> list[Self]:
        return [cls(path.parent) for path in sorted(home.sources().glob("*/manifest.parquet"))]

    @contextmanager
    def claimed(self, wait: float | None = None) -> Iterator[None]:
        """Hold the lock, after any other run on this source. Its holder may claim it again."""
        home.private_folder(self.folder)
        with ExitStack() as held:
            if not (lock := self._lock()).is_locked:
                with writing_to(self.folder):
                    self._acquire(lock, limits.RUN_WAIT_SECONDS if wait is None else wait)
                    held.callback(lock.release)
                    held.callback(self._remove_leftovers)
                    self._remove_leftovers()
                    home.private_folder(self.work)
                    home.private_folder(self.warehouse)
                    held.enter_context(self._heartbeat())
            yield

    def is_claimed(self) -> bool:
        if not self.folder.is_dir():
            return False
        lock = self._lock()
        try:
            with lock.acquire(blocking=False):
                return lock.lock_counter > 1
        except filelock.Timeout:
            return True

    def _acquire(self, lock: filelock.BaseFileLock, wait: float) -> None:
        began, has_said = time.time(), False
        while True:
            with suppress(filelock.Timeout):
                lock.acquire(timeout=0.2)
                return
            holder, seen = "another process", time.time()
            with suppress(FileNotFoundError):  # It has only just taken the lock.
                holder, seen = self._holder.read_text("utf-8"), self._holder.stat().st_mtime
            if not has_said:
                log.warning("Waiting for another run on this source to finish: %s.", holder)
                has_said = True
            if time.time() - max(seen, began) > limits.SILENT_RUN_SECONDS:
                raise LockedError(self.folder, f"locked by {holder}, which has stopped; end it")
            if time.time() - began > wait:
                raise LockedError(self.folder, f"locked by {holder} for over {wait:g} seconds")

    @contextmanager
    def _heartbeat(self) -> Iterator[None]:
        def beat() -> None:
            while not over.wait(_HEARTBEAT_SECONDS):
                os.utime(self._holder)

        self._holder.write_text(f"process {os.getpid()}", "utf-8")
        over, thread = threading.Event(), threading.Thread(target=beat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()

    def _remove_leftovers(self) -> None:
        """Remove what we, a killed run or format 4 left. It holds people's rows."""
        for folder in (self.work, self.folder / "bad_rows"):
            if folder.exists():
                shutil.rmtree(folder)
        for path in list(self.folder.rglob("*.partial")):
            path.unlink(missing_ok=True)

    def _lock(self) -> filelock.BaseFileLock:
        # The system frees it when its holder dies, so a killed run needs no clean-up.
        return filelock.FileLock(self.folder / "lock", mode=0o600, is_singleton=True)
