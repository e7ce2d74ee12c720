"""Telling the files that we generated from everyone else's."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from amicus.errors import FileError

APPLICATION_ID = int.from_bytes(b"AmDm")
_REMEDY = "choose an empty folder for sample data"


def mark(con: sqlite3.Connection) -> None:
    con.execute(f"PRAGMA application_id = {APPLICATION_ID}")


def is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    # Immutable, or merely looking would put a -wal and a -shm beside someone's file.
    uri = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as con:
            return bool(con.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID)
    except sqlite3.DatabaseError:
        return False  # What cannot be read cannot be shown to be ours.


def databases(folder: Path) -> Iterator[Path]:
    """Every `*.db` at any depth. A folder that cannot be listed is an error, not an empty one."""

    def fail(error: OSError) -> None:
        raise error

    if folder.exists():
        for parent, _, names in os.walk(folder, onerror=fail):
            yield from (Path(parent, name) for name in sorted(names) if name.endswith(".db"))


def sidecars(path: Path) -> list[Path]:
    return [path.with_name(path.name + suffix) for suffix in ("-wal", "-shm", "-journal")]


def require_only_ours(folder: Path, targets: Iterable[Path]) -> None:
    """Refuse a folder where generating, or the run that follows, could touch someone's data."""
    found = set()
    for path in databases(folder):
        # Another process may have removed a surplus file since the folder was listed.
        if not is_ours(path) and os.path.lexists(path):
            raise FileError(folder, f"holds {_shown(path, folder)}, not a sample file; {_REMEDY}")
        found.add(path)
    for target in targets:
        if target in found:
            continue
        # SQLite would replay a stray WAL into the new file, and then delete it.
        for path in (target, *sidecars(target)):
            if os.path.lexists(path) and not is_ours(target):
                raise FileError(folder, f"{_shown(path, folder)} is in the way; {_REMEDY}")


def _shown(path: Path, folder: Path) -> str:
    return repr(path.relative_to(folder).as_posix())
