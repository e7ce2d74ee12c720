"""What depends on the version of SQLite that Python was linked with."""

import sqlite3

from amicus.errors import AmicusError

OLDEST = (3, 32, 0)  # The first with iif().

_WAL_RESET_FIXED = (3, 51, 3)
_WAL_RESET_BACKPORTS = {(3, 50): 7, (3, 44): 6}  # Older branches, and their first fixed patch.


def require_supported() -> None:
    if sqlite3.sqlite_version_info < OLDEST:
        found, needed = (".".join(map(str, v)) for v in (sqlite3.sqlite_version_info, OLDEST))
        raise AmicusError(
            f"this Python uses SQLite {found}, and amicus needs {needed} or later;"
            " use a Python with a newer one, such as uv installs"
        )


def has_wal_reset_bug() -> bool:
    """Whether a checkpoint that races with another connection's commit can lose that commit."""
    major, minor, patch = version = sqlite3.sqlite_version_info
    if (first_fixed := _WAL_RESET_BACKPORTS.get((major, minor))) is not None:
        return patch < first_fixed
    return version < _WAL_RESET_FIXED


def checks_by_writing() -> bool:
    """Whether `quick_check` may take the write lock, to check a full-text index with an INSERT."""
    return sqlite3.sqlite_version_info >= (3, 44, 0)
