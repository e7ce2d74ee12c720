"""What depends on the version of SQLite that Python was linked with."""

import sqlite3

# Each branch of SQLite that was given the fix, with its first release that has it.
_WAL_RESET_FIXED = (3, 51, 3)
_WAL_RESET_BACKPORTS = {(3, 50): 7, (3, 44): 6}


def has_wal_reset_bug() -> bool:
    """Whether a checkpoint that races with another connection's commit can lose that commit."""
    major, minor, patch = version = sqlite3.sqlite_version_info
    if (first_fixed := _WAL_RESET_BACKPORTS.get((major, minor))) is not None:
        return patch < first_fixed
    return version < _WAL_RESET_FIXED
