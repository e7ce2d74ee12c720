"""One source's folder under AMICUS_HOME, and the lock that runs on that source take in turn."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import filelock

from amicus import home


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.warehouse = folder / "warehouse"
        self.work = folder / "work"  # What workers hand back. It lasts as long as the lock.

    @classmethod
    def of(cls, source: Path) -> Self:
        return cls(home.sources() / hashlib.sha256(os.fsencode(source.resolve())).hexdigest()[:16])

    @contextmanager
    def claimed(self, on_wait: Callable[[str], None]) -> Iterator[None]:
        """Wait for any other run on this source. The thread that holds the lock may claim again."""
        home.private_folder(self.warehouse)
        lock = self._lock()
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            on_wait("Waiting for another run on this source to finish.")
            lock.acquire()
        try:
            yield
        finally:
            try:
                self._remove_leftovers()
            finally:
                lock.release()

    def is_claimed(self) -> bool:
        if not self.folder.is_dir():
            return False
        lock = self._lock()
        try:
            with lock.acquire(blocking=False):
                return lock.lock_counter > 1
        except filelock.Timeout:
            return True

    def _remove_leftovers(self) -> None:
        """Ours, or a killed run's. They hold people's rows."""
        if self.work.exists():
            shutil.rmtree(self.work)
        for partial in self.folder.rglob("*.partial"):
            partial.unlink()

    def _lock(self) -> filelock.BaseFileLock:
        # The system frees it when its holder dies, so a killed run needs no clean-up.
        return filelock.FileLock(self.folder / "lock", mode=0o600, is_singleton=True)
