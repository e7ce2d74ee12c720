"""Telling that a file has not changed, without opening it.

A fingerprint is given only when any later commit is sure to change it:

- The WAL must be empty. A commit's frames reach the WAL before readers can see the commit, so a
  WAL that looks the same may hold more than we read.
- The file must have been still for one tick of its timestamps. A write within the same tick
  would leave them as they are.
"""

import os
import time

from amicus.errors import FileError
from amicus.sqlite import on_disk
from amicus.sqlite.on_disk import Found

FINE_TICK_NS = 20_000_000  # Kernels stamp files with a clock that moves every 1 to 16 ms.
_COARSE_TICK_NS = 2_000_000_000  # FAT, HFS+ and some network file systems.


def has_wal_content(path: str) -> bool:
    """`path` must not be a symlink: the WAL lies beside the real file."""
    return bool(on_disk.wal_size(path))


def fingerprint(path: str, *, wait: bool = False) -> str | None:
    """None means "open it to find out". `wait` sits out a fine tick after a fresh write."""
    try:
        found = on_disk.find(path)
        return of_found(settled(found) if wait else found)
    except FileError:
        return None


def settled(found: Found) -> Found:
    """Look again after a moment, if the file was written too recently to have a fingerprint."""
    remaining = _settles_at(found.file) - found.time_ns
    if found.wal_size or not 0 < remaining <= FINE_TICK_NS:
        return found
    time.sleep(remaining / 1e9)
    return on_disk.find(found.path)


def of_found(found: Found) -> str | None:
    return None if found.wal_size else of_stat(found.file, found.time_ns)


def of_stat(found: os.stat_result, now_ns: int) -> str | None:
    """The fingerprint of a file whose WAL is empty. `now_ns` must be from before the `stat`."""
    if now_ns < _settles_at(found):
        return None
    return f"{found.st_ino}:{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"


def _settles_at(found: os.stat_result) -> int:
    """The time from which a write is sure to give the file new timestamps."""
    changed = found.st_ctime_ns if os.name == "posix" else found.st_mtime_ns
    return changed + (FINE_TICK_NS if changed % 10_000_000 else _COARSE_TICK_NS)
