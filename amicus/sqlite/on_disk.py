"""What the file system says of a SQLite file, before it is opened."""

import os
import stat
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from urllib.parse import quote

from amicus.errors import FileError

_LONGEST_NAME = 255  # In bytes, on all common file systems.

State = tuple[int, int, int]


@dataclass
class Found:
    """One look at a file. What is decided on opening it is decided from this."""

    path: str  # As it was given, for messages.
    real: str  # With a link resolved.
    time_ns: int  # From just before the look.
    wal_size: int | None  # None if there is no WAL.
    file: os.stat_result

    @cached_property
    def has_journal(self) -> bool:
        return has_journal(self.real)

    @property
    def state_at_rest(self) -> State | None:
        """The file's `state`, or None if a program may be using it."""
        return _state(self.file) if self.wal_size is None and not self.has_journal else None


def find(path: str) -> Found:
    """Look at a file and its WAL. A path that names nothing is a `FileError` with the cause."""
    try:
        found = _find(path, path)
        if stat.S_ISLNK(found.file.st_mode):
            return _find(path, os.path.realpath(path, strict=True))
        return found
    except FileNotFoundError:
        raise FileError(path, "no such file") from None
    except OSError as error:
        raise FileError(path, str(error.strerror).lower()) from error


def check(path: str, *, may_create: bool = False) -> Found:
    """Find a database, and name what SQLite would only call "unable to open"."""
    found = find(path)
    if not stat.S_ISREG(mode := found.file.st_mode):
        raise FileError(path, "is a folder" if stat.S_ISDIR(mode) else "not a file")
    if found.file.st_size == 0 and not may_create:
        raise FileError(path, "not a SQLite database: the file is empty")
    return found


def why_unwritable(found: Found) -> str | None:
    # Root may write anything, but a file without write permission was marked so on purpose.
    if not (found.file.st_mode & 0o222 and os.access(found.real, os.W_OK)):
        return "the file is read-only"
    if found.file.st_nlink > 1:  # Each name would get its own WAL, and each would undo the other's.
        return "has another hard link, so a write could corrupt it; use a copy or a symlink"
    if len(os.fsencode(os.path.basename(found.real) + "-wal")) > _LONGEST_NAME:  # noqa: PTH119
        return "its name is too long for SQLite to add -wal to it; shorten the name"
    return None


def wal_size(real: str) -> int | None:
    try:
        return os.stat(f"{real}-wal").st_size  # noqa: PTH116 - runs for every file of a fleet
    except OSError:
        return None  # Whatever else is wrong with the path, opening it will name.


def real_path(path: str) -> str:
    """The WAL lies beside the file that a link points to."""
    return os.path.realpath(path) if os.path.islink(path) else path  # noqa: PTH114


def has_journal(real: str) -> bool:
    """Whether a rollback journal lies beside the file: someone is writing, or was killed."""
    return os.path.exists(f"{real}-journal")  # noqa: PTH110


def make_shm_writable(real: str) -> None:
    """SQLite gives a new `-shm` its file's mode. A read-only one would later stop all writers."""
    with suppress(OSError):  # There is none, or it is not ours to change.
        shm = Path(f"{real}-shm")
        if not (mode := stat.S_IMODE(shm.stat().st_mode)) & stat.S_IWUSR:
            shm.chmod(mode | stat.S_IWUSR)


def still_names(real: str, file: os.stat_result) -> bool:
    """Whether the path names this file, and not another or none."""
    try:
        return os.path.samestat(os.stat(real), file)  # noqa: PTH116
    except OSError:
        return False


def state(path: str) -> State | None:
    """Changes when the file does. None if it is gone."""
    try:
        return _state(os.stat(path))  # noqa: PTH116
    except OSError:
        return None  # Opening it will name the cause.


def uri(path: PurePath) -> str:
    """An absolute path as SQLite wants it: no host, even for a share, and a slash before `C:`."""
    text = path.as_posix()
    return "file://" + quote(os.fsencode(text if text.startswith("/") else f"/{text}"), safe="/:")


def _find(path: str, real: str) -> Found:
    # The WAL goes before the file: a checkpoint between the two looks then shows in the file.
    return Found(path, real, time.time_ns(), wal_size(real), os.lstat(real))


def _state(file: os.stat_result) -> State:
    return file.st_ino, file.st_size, file.st_ctime_ns
