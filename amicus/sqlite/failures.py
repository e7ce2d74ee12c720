"""SQLite's errors, in words that name the cause and quote nobody's text."""

import sqlite3

from amicus import limits
from amicus.errors import FileError, LockedError

CORRUPT = "the database is corrupt or truncated"

_CAUSES = {
    sqlite3.SQLITE_NOTADB: "not a SQLite database (or it is encrypted)",
    sqlite3.SQLITE_CORRUPT: CORRUPT,
    sqlite3.SQLITE_READONLY: "the file or its folder is read-only",
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk failed to read or write, or is full",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check that it and its folder can be written",
}


def code(error: Exception) -> int:
    """The primary result code, or 0 for an error that Python raised itself."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def is_busy(error: Exception) -> bool:
    return code(error) == sqlite3.SQLITE_BUSY


def as_file_error(error: Exception, path: str, waited: float) -> FileError:
    if is_busy(error):
        return LockedError(path, f"locked by another program for more than {waited:g} seconds")
    return FileError(path, _cause(error))


def _cause(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):  # SQLite's message quoted a damaged schema.
        return CORRUPT
    if isinstance(error, MemoryError):
        return "needs more memory than there is"
    if str(error).startswith("Could not decode"):  # That message quotes the cell.
        return "holds text that is not valid UTF-8"
    if code(error) == sqlite3.SQLITE_TOOBIG:
        return (
            f"has a value of more than {limits.VALUE_BYTES // 2**20} MiB, the limit for one value"
        )
    return _CAUSES.get(code(error), str(error))
