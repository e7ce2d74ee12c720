"""SQLite's errors, in words that name the cause and quote nobody's text."""

import sqlite3

CORRUPT = "the database is corrupt or truncated"

_CAUSES = {
    sqlite3.SQLITE_NOTADB: "not a SQLite database (or it is encrypted)",
    sqlite3.SQLITE_CORRUPT: CORRUPT,
    sqlite3.SQLITE_READONLY: "the file or its folder is read-only",
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk failed to read or write, or is full",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check that it and its folder can be written",
}


def code(error: sqlite3.Error) -> int:
    """The primary result code, or 0 for an error that Python raised itself."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def is_busy(error: sqlite3.Error) -> bool:
    return code(error) == sqlite3.SQLITE_BUSY


def cause(error: sqlite3.Error) -> str:
    if str(error).startswith("Could not decode"):  # That message quotes the cell.
        return "holds text that is not valid UTF-8"
    return _CAUSES.get(code(error), str(error))
