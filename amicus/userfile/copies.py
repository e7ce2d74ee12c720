"""Reading a backup of a user.db, gzipped or not, without changing anything in its folder."""

import gzip
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from amicus import home, limits
from amicus.errors import FileError, LockedError
from amicus.sqlite import on_disk
from amicus.sqlite.connection import Connection
from amicus.sqlite.fingerprint import fingerprint
from amicus.sqlite.handle import Mode
from amicus.sqlite.presence import is_open_elsewhere

GZIP = ".gz"
_ABANDONED_SECONDS = 600  # No copy is in use for as long.


@contextmanager
def opened_copy(path: str, scratch: Path, timeout: float) -> Iterator[Connection]:
    """Open a file for reading. One that SQLite would add files beside is read in `scratch`.

    No other thread may have the file open, since copying it would drop that thread's locks.
    """
    on_disk.check(path, may_create=False)
    if not path.endswith(GZIP) and (
        is_open_elsewhere(path) or (not _journals(path) and fingerprint(path, wait=True))
    ):
        with Connection.to_read(path, timeout=timeout) as connection:
            yield connection
        return
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        copy, name = os.path.join(folder, "copy.db"), path.removesuffix(GZIP)  # noqa: PTH118
        before = _states(path)
        for part in before:
            _copy(part, copy + part.removesuffix(GZIP).removeprefix(name))
        if _states(path) != before:
            raise LockedError(path, "changed while it was being copied")
        mode: Mode = "rw" if on_disk.has_journal(copy) else "unlocked"  # To roll a journal back.
        try:
            with Connection(copy, mode=mode, timeout=timeout) as connection:
                yield connection
        except FileError as error:
            if error.path != Path(copy):
                raise
            raise type(error)(path, error.cause) from error


def fingerprint_of_all(path: str) -> list[str | None] | None:
    """Fingerprint a file with its journals. None means that it must be read to find out."""
    found = [fingerprint(part) for part in (path, *_journals(path))]
    return found if all(found) else None


def scratch_folder() -> Path:
    """Give a command that is no run a place for copies, rid of any that a killed one left."""
    folder = home.private_folder(home.root() / "copies")
    for left in folder.iterdir():
        with suppress(FileNotFoundError):  # Its owner has just removed it.
            if time.time() - left.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(left)
    return folder


def _journals(path: str) -> list[str]:
    """List the WAL and journal that lie beside a file. `gzip *` packs those too."""
    name, ends = path.removesuffix(GZIP), (GZIP, "") if path.endswith(GZIP) else ("",)
    parts = (name + kind + end for kind in ("-wal", "-journal") for end in ends)
    return list(filter(os.path.exists, parts))


def _states(path: str) -> dict[str, object]:
    return {part: on_disk.state(part) for part in (path, *_journals(path))}


def _stated_size(start: bytes) -> int:
    """Read a database's size from its header, so that a huge one is refused at once."""
    if not start.startswith(b"SQLite format 3\0"):
        return 0
    return int.from_bytes(start[16:18]) * int.from_bytes(start[28:32])  # Page size, and pages.


def _copy(path: str, to: str) -> None:
    opener = gzip.open if path.endswith(GZIP) else open
    try:
        with opener(path, "rb") as original, Path(to).open("wb") as copy:
            while piece := original.read(2**20):
                size = copy.tell() + len(piece) if copy.tell() else _stated_size(piece)
                if size > limits.COPY_BYTES:
                    limit = f"{limits.COPY_BYTES // 2**20:,} MiB"
                    raise FileError(path, f"unpacks to more than {limit}, the limit for one file")
                copy.write(piece)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileError(path, "is not a whole gzip file: it is cut short or damaged") from error
    except OSError as error:
        raise FileError(path, f"cannot be copied to {Path(to).parent}: {error.strerror}") from error
