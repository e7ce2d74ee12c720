"""Telling whether another process has a SQLite file open, without taking a lock.

In WAL mode, each connection holds a shared lock on the file until it closes. `F_GETLK` reports
other processes' locks and never our own. Unlike /proc/locks, it sees into other containers and
needs no device numbers.

Apple's SQLite is reported to take open file description (OFD) locks instead, which `F_GETLK` shows
even to their own process. `F_OFD_GETLK` hides those that the asking descriptor holds. Our own lock
is of one kind or the other, so a lock is someone else's only if both questions show one.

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

    _QUESTIONS = (fcntl.F_GETLK, getattr(fcntl, "F_OFD_GETLK", 92))  # 92 is its number on macOS.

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


def next_descriptor() -> int | None:
    """A guess at the descriptor that SQLite is about to get: the lowest that is free."""
    with suppress(OSError):
        os.close(descriptor := os.open(os.devnull, os.O_RDONLY))
        return descriptor
    return None


def is_surely_alone(guess: int | None, file: os.stat_result) -> bool:
    """A short cut for a file that we have open, which spares the search for its descriptor.

    False says nothing: ask `is_open_elsewhere` then.
    """
    if _FLOCK and guess is not None:
        with suppress(OSError), OPENING:
            return not _meets_a_lock(guess, _FLOCK) and _is_the_file(guess, file)
    return False


def _has_shm(path: str) -> bool:
    return os.path.exists(f"{real_path(path)}-shm")  # noqa: PTH110 - runs for every file of a fleet


def _probe(path: str, layout: str) -> bool:
    file = os.stat(path)  # noqa: PTH116
    answers = []
    for descriptor in map(int, os.listdir("/dev/fd")):  # noqa: PTH208
        if _is_the_file(descriptor, file):
            answer = _meets_a_lock(descriptor, layout)
            if _is_the_file(descriptor, file):  # Another thread may have closed it meanwhile.
                answers.append(answer)
    if answers:
        return all(answers)  # Each sees an OFD lock that another of ours holds.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return _meets_a_lock(descriptor, layout)
    finally:
        os.close(descriptor)


def _meets_a_lock(descriptor: int, layout: str) -> bool:
    wanted = struct.pack(layout, fcntl.F_WRLCK)
    answers = (fcntl.fcntl(descriptor, question, wanted) for question in _QUESTIONS)
    return all(struct.unpack(layout, answer) != (fcntl.F_UNLCK,) for answer in answers)


def _is_the_file(descriptor: int, file: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), file)
    except OSError:
        return False  # It has been closed since it was listed.
