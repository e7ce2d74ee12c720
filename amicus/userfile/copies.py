"""Reading a backup of a user.db, gzipped or not, without changing anything in its folder."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from amicus import limits
from amicus.errors import FileError
from amicus.sqlite.connection import Connection
from amicus.sqlite.presence import is_open_elsewhere

GZIP = ".gz"


@contextmanager
def opened_copy(path: str, scratch: Path, timeout: float) -> Iterator[Connection]:
    """Open a file for reading. One that SQLite would add files beside is read in `scratch`."""
    is_plain = not path.endswith(GZIP)
    if is_plain and (not _journals(path) or is_open_elsewhere(path)):
        with Connection.to_read(path, timeout=timeout) as connection:
            yield connection
        return
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        copy, name = os.path.join(folder, "copy.db"), path.removesuffix(GZIP)  # noqa: PTH118
        before = _states(name)
        _copy(path, copy)
        for part in _journals(name):
            _copy(part, copy + part.removesuffix(GZIP).removeprefix(name))
        if _states(name) != before:
            raise FileError(path, "changed while it was being copied")
        try:
            with Connection(copy, timeout=timeout) as connection:
                yield connection
        except FileError as error:
            raise type(error)(path, error.cause) from error


def _journals(name: str) -> list[str]:
    """List the WAL and journal that lie beside a file. `gzip *` packs those too."""
    parts = (name + kind + end for kind in ("-wal", "-journal") for end in (GZIP, ""))
    return list(filter(os.path.exists, parts))


def _states(name: str) -> list[tuple[int, int]]:
    parts = filter(os.path.exists, (name, name + GZIP, *_journals(name)))
    return [(found.st_size, found.st_ctime_ns) for found in map(os.stat, parts)]


def _copy(path: str, to: str) -> None:
    opener = gzip.open if path.endswith(GZIP) else open
    try:
        with opener(path, "rb") as original, Path(to).open("wb") as copy:
            while piece := original.read(2**20):
                if copy.tell() + len(piece) > limits.COPY_BYTES:
                    limit = f"{limits.COPY_BYTES // 2**20:,} MiB"
                    raise FileError(path, f"unpacks to more than {limit}, the limit for one file")
                copy.write(piece)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileError(path, "is not a whole gzip file: it is cut short or damaged") from error
    except OSError as error:
        raise FileError(path, f"cannot be copied to {Path(to).parent}: {error.strerror}") from error
