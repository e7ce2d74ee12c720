"""Which files on disk make up one person's database.

`parts_of` is the one answer to that, for runs, the sensor, `plan`, `serve` and export.
"""

import os
import re
import stat
import time
from collections.abc import Callable
from typing import NamedTuple

from amicus.sqlite import fingerprint, presence

PACKINGS = (".gz", ".zst")
JOURNALS = ("-wal", "-journal")
UNPACK_ARCHIVES = "unpack archives first, since a backup is one database, plain or as .gz or .zst"

_DATABASE = r"\.(db|sqlite3?)"
_PLAIN_DATABASE = re.compile(rf"{_DATABASE}\Z", re.IGNORECASE)
_ARCHIVE = re.compile(
    rf"(\.(tar(\.\w+)?|tgz|tzst|zip|7z|rar)|{_DATABASE}\.(bz2|xz|lz4|br))\Z", re.IGNORECASE
)


class Parts(NamedTuple):
    """What a scan sees of one database. Nothing has been opened."""

    path: str  # Of the form that is read, with links resolved.
    journals: tuple[str, ...] = ()  # The `-wal` or `-journal` that goes with that form.
    fingerprint: str | None = None  # Of every part. None if only reading it shows a change.
    size: int = 0
    modified: int = 0  # In nanoseconds.
    device: int = 0
    inode: int = 0  # Zero if the file cannot be seen. Opening it will name the cause.


def parts_of(
    name: str, *, is_backup: bool, exists: Callable[[str], bool] = os.path.lexists
) -> Parts | None:
    """Find the database whose plain path is `name`. None if it is there in no form.

    A backup may be packed, and its newest form is read. What we write to must be all plain.
    A caller that has listed the folder can say which paths exist.
    """
    forms = [name + packing for packing in ("", *PACKINGS) if exists(name + packing)]
    found = [_form(path, forms, is_backup, exists) for path in forms if is_backup or path == name]
    if not is_backup and any(packing_of(journal) for each in found for journal in each.journals):
        return None
    return max(found, key=_last_written) if len(found) > 1 else next(iter(found), None)


def key_of(relative_path: str) -> str:
    """Spell a path within the source as a `user_key`. A name need not be UTF-8, and a key must."""
    return os.fsencode(relative_path).decode(errors="backslashreplace")


def plain_name(path: str) -> str:
    """Leave out `.gz` or `.zst`."""
    return path.rpartition(".")[0] if path.endswith(PACKINGS) else path


def packing_of(path: str) -> str:
    return path.removeprefix(plain_name(path))


def is_database(name: str) -> bool:
    return bool(_PLAIN_DATABASE.search(plain_name(name)))


def is_part_of_a_database(name: str) -> bool:
    """Whether it is a database's name, or one that SQLite would give a file beside it."""
    return is_database(re.sub(r"-(wal|shm|journal)\Z", "", plain_name(name)))


def is_archive(name: str) -> bool:
    """Whether it may hold databases, and must be unpacked before we can read them."""
    return bool(_ARCHIVE.search(name))


def _form(path: str, forms: list[str], is_backup: bool, exists: Callable[[str], bool]) -> Parts:
    now = time.time_ns()
    try:
        if stat.S_ISLNK((found := os.lstat(path)).st_mode):  # Its journals lie beside its target.
            path, forms, exists = os.path.realpath(path), [], os.path.lexists
            found = os.lstat(path)
    except OSError:
        return Parts(path)
    journals = _journals(path, forms, exists)
    mark = fingerprint.of_stat(found, now)
    if is_backup and not (journals and presence.is_open_elsewhere(path)):
        marks = [mark or fingerprint.fingerprint(path, wait=True)]
        marks += [fingerprint.fingerprint(journal, wait=True) for journal in journals]
        mark = " ".join(filter(None, marks)) if all(marks) else None
    elif journals:
        mark = fingerprint.fingerprint(path)  # The app may be writing to its WAL.
    return Parts(path, journals, mark, found.st_size, found.st_mtime_ns, found.st_dev, found.st_ino)


def _journals(path: str, forms: list[str], exists: Callable[[str], bool]) -> tuple[str, ...]:
    """A journal goes with the form that is packed as it is or, if there is none, with any other."""
    name, own = plain_name(path), packing_of(path)
    packings = [own, *(other for other in ("", *PACKINGS) if name + other not in (path, *forms))]
    journals = []
    for kind in JOURNALS:
        present = [name + kind + packing for packing in packings if exists(name + kind + packing)]
        journals += present[:1]
    return tuple(journals)


def _last_written(parts: Parts) -> int:
    times = [parts.modified]
    for journal in parts.journals:
        try:
            times.append(os.lstat(journal).st_mtime_ns)
        except OSError:
            continue  # The app has just closed the file.
    return max(times)
