"""Telling that a file has not changed, without opening it.

A fingerprint is given only when any later commit is sure to change it:

- The WAL must be empty. A commit's frames reach the WAL before readers can see the commit, so a
  WAL that looks the same may hold more than we read.
- The file must have been still for one tick of its timestamps. A write within the same tick
  would leave them as they are.
"""

import os
import time

_FINE_TICK_NS = 20_000_000  # Kernels stamp files with a clock that moves every 1 to 16 ms.
_COARSE_TICK_NS = 2_000_000_000  # FAT, HFS+ and some network file systems.


def has_wal_content(path: str) -> bool:
    """`path` must not be a symlink: the WAL lies beside the real file."""
    try:
        return os.stat(path + "-wal").st_size > 0  # noqa: PTH116 - runs for every file of a fleet
    except OSError:
        return False  # Whatever else is wrong with the path, opening it will name.


def fingerprint(path: str, *, wait: bool = False) -> str | None:
    """None means "open it to find out". `wait` sits out a fine tick after a fresh write."""
    now = time.time_ns()
    # The WAL goes first: a checkpoint between the two looks then shows in the file.
    if has_wal_content(path):
        return None
    try:
        found = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    if wait and 0 < (remaining := _settles_at(found) - now) <= _FINE_TICK_NS:
        time.sleep(remaining / 1e9)
        return fingerprint(path)
    return of_stat(found, now)


def of_stat(found: os.stat_result, now_ns: int) -> str | None:
    """The fingerprint of a file whose WAL is empty. `now_ns` must be from before the `stat`."""
    if now_ns < _settles_at(found):
        return None
    return f"{found.st_ino}:{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"


def _settles_at(found: os.stat_result) -> int:
    """The time from which a write is sure to give the file new timestamps."""
    changed = found.st_ctime_ns if os.name == "posix" else found.st_mtime_ns
    return changed + (_FINE_TICK_NS if changed % 10_000_000 else _COARSE_TICK_NS)
