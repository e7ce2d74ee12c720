"""What the file system says of a SQLite file, before it is opened."""

import os
import stat
from contextlib import suppress
from pathlib import Path, PurePath
from urllib.parse import quote

from amicus.errors import FileError

_LONGEST_NAME = 255  # In bytes, on all common file systems.


def check(path: str, *, may_create: bool) -> str | None:
    """Name what SQLite would only call "unable to open". Returns why we may not write, if so."""
    try:
        found = os.stat(path)  # noqa: PTH116 - runs for every file of a fleet
    except FileNotFoundError:
        if may_create and Path(path).parent.is_dir():
            return None
        raise FileError(path, "no such folder" if may_create else "no such file") from None
    except OSError as error:
        raise FileError(path, str(error.strerror).lower()) from error
    if not stat.S_ISREG(found.st_mode):
        raise FileError(path, "is a folder" if stat.S_ISDIR(found.st_mode) else "not a file")
    if found.st_size == 0 and not may_create:
        raise FileError(path, "not a SQLite database: the file is empty")
    # Root may write anything, but a file without write permission was marked so on purpose.
    if not (found.st_mode & 0o222 and os.access(path, os.W_OK)):
        return "the file is read-only"
    if found.st_nlink > 1:  # Each name would get its own WAL, and each would undo the other's.
        return "has another hard link, so a write could corrupt it; use a copy or a symlink"
    if len(os.fsencode(os.path.basename(real_path(path)) + "-wal")) > _LONGEST_NAME:  # noqa: PTH119
        return "its name is too long for SQLite to add -wal to it; shorten the name"
    return None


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


def identity(path: str) -> tuple[int, int] | None:
    """Changes when the path comes to name another file. None if it names none."""
    try:
        found = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return found.st_dev, found.st_ino


def state(path: str) -> tuple[int, int, int] | None:
    """Changes when the file does. None if it is gone."""
    try:
        found = os.stat(path)  # noqa: PTH116
    except OSError:
        return None  # Opening it will name the cause.
    return found.st_ino, found.st_size, found.st_ctime_ns


def state_at_rest(path: str) -> tuple[int, int, int] | None:
    """The file's `state`, or None if a program may be using it."""
    real = real_path(path)
    return None if os.path.exists(f"{real}-wal") or has_journal(real) else state(real)  # noqa: PTH110


def uri(path: PurePath) -> str:
    """An absolute path as SQLite wants it: no host, even for a share, and a slash before `C:`."""
    text = path.as_posix()
    return "file://" + quote(os.fsencode(text if text.startswith("/") else f"/{text}"), safe="/:")
