"""One source's folder under AMICUS_HOME. Losing it costs only time."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from amicus import home


class Workspace:
    def __init__(self, source: Path) -> None:
        name = hashlib.sha256(os.fsencode(source.resolve())).hexdigest()[:16]
        self.folder = home.sources() / name
        self.manifest = self.folder / "manifest.parquet"
        self.warehouse = self.folder / "warehouse"
        self.work = self.folder / "work"

    @contextmanager
    def claimed(self, on_wait: Callable[[str], None]) -> Iterator[None]:
        """Wait for any other run on this source. A run's working tables last as long as it."""
        home.private_folder(self.warehouse)
        lock = self._lock()
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            on_wait("Waiting for another run on this source to finish.")
            lock.acquire()
        try:
            self._remove_work()  # A killed run's.
            yield
        finally:
            try:
                self._remove_work()
            finally:
                lock.release()

    def is_claimed(self) -> bool:
        if not self.folder.is_dir():
            return False
        try:
            with self._lock().acquire(blocking=False):
                return False
        except filelock.Timeout:
            return True

    def shard(self, number: int) -> Path:
        return home.private_folder(self.work / f"{number:05}")

    def _remove_work(self) -> None:
        if self.work.exists():
            shutil.rmtree(self.work)

    def _lock(self) -> filelock.BaseFileLock:
        # The system frees it when its holder dies, so a killed run needs no clean-up.
        return filelock.FileLock(self.folder / "lock", mode=0o600)
