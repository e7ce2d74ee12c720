"""Telling whether another process has a SQLite file open, without taking a lock.

In WAL mode, each connection holds a shared lock on the file until it closes. `F_GETLK` reports
other processes' locks and never our own. Unlike /proc/locks, it sees into other containers and
needs no device numbers.

The trap: closing any descriptor of a file drops all of this process's locks on it. So we ask
through a descriptor that the process already has, and open one only when there is none.
"""

import os
import struct
import sys
import threading
from contextlib import suppress

from amicus.sqlite.on_disk import real_path

# Hold it to open a SQLite file, so that no thread gains locks just before a probe's close.
OPENING = threading.Lock()

# `struct flock`, with every field but `l_type` zero, which means the whole file.
_FLOCK = {"linux": "h30x", "darwin": "20xh2x"}.get(sys.platform)

if sys.platform != "win32":
    import fcntl

    os.register_at_fork(
        before=OPENING.acquire, after_in_parent=OPENING.release, after_in_child=OPENING.release
    )


def is_open_elsewhere(path: str) -> bool:
    """Whether another process has the file open. One that was killed does not count.

    A file with a rollback journal never counts, since an idle program leaves no trace on it.
    """
    return _has_shm(path) and is_locked_elsewhere(path)


def is_locked_elsewhere(path: str) -> bool:
    """Whether another process holds any lock on the file, as each does that has it open for WAL.

    Where we cannot ask (off Linux and macOS, or without permission), any `-shm` counts.
    """
    if _FLOCK:
        with suppress(OSError), OPENING:
            return _probe(path, _FLOCK)
    return _has_shm(path) and os.path.exists(path)  # noqa: PTH110


def _has_shm(path: str) -> bool:
    return os.path.exists(f"{real_path(path)}-shm")  # noqa: PTH110 - runs for every file of a fleet


def _probe(path: str, layout: str) -> bool:
    def ask(descriptor: int) -> bool:
        answer = fcntl.fcntl(descriptor, fcntl.F_GETLK, struct.pack(layout, fcntl.F_WRLCK))
        return struct.unpack(layout, answer) != (fcntl.F_UNLCK,)

    file = os.stat(path)  # noqa: PTH116

    def is_the_file(descriptor: int) -> bool:
        with suppress(OSError):  # It has been closed since it was listed.
            return os.path.samestat(os.fstat(descriptor), file)
        return False

    for descriptor in filter(is_the_file, map(int, reversed(os.listdir("/dev/fd")))):  # noqa: PTH208
        locked = ask(descriptor)
        if is_the_file(descriptor):  # Another thread may have closed it meanwhile.
            return locked
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return ask(descriptor)
    finally:
        os.close(descriptor)
