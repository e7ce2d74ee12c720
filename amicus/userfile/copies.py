"""Reading a backup without changing anything in its folder, and only if it is whole.

A backup that is packed, or that SQLite would add files beside, is read from a temporary copy.
Copying is the one place where a person's file is opened without `sqlite3`.
"""

import gzip
import os
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import filelock

from amicus import home, limits
from amicus.errors import FileError, LockedError, writing_to
from amicus.sqlite import on_disk
from amicus.sqlite.connection import Connection
from amicus.sqlite.presence import is_open_elsewhere
from amicus.userfile.parts import Parts, packing_of, plain_name

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_OPENERS: dict[str, Callable[..., Any]] = {"": open, ".gz": gzip.open, ".zst": zstd.open}
_FORMATS = {
    "": (b"SQLite format 3\0", "plain database"),
    ".gz": (b"\x1f\x8b", "gzip file"),
    ".zst": (b"\x28\xb5\x2f\xfd", "zstd file"),
}
_HEADER_BYTES, _WAL_HEADER_BYTES, _FRAME_HEADER_BYTES = 100, 32, 24
_USUAL_PAGE_BYTES = 4_096
_OTHER_NIGHT_SECONDS = 3_600


def opened_copy(parts: Parts, timeout: float) -> Connection:
    """Open a backup for reading. Its temporary copy, if it needs one, goes when it is closed."""
    with ExitStack() as held:
        path = held.enter_context(readable(parts, home.copies()))
        connection = Connection.to_read(path, timeout=timeout)
        connection.held = held.pop_all()
    return connection


@contextmanager
def readable(parts: Parts, scratch: Path) -> Iterator[str]:
    """Give the path of a plain database with the backup's content. Errors name the backup.

    No other thread may have the file open, since opening it here would drop that thread's locks.
    """
    path = parts.path
    on_disk.check(path, may_create=False)
    if not packing_of(path) and is_open_elsewhere(path):
        yield path  # It is no backup, and only SQLite's locks keep it still.
        return
    _require_true_name(path)
    if not (packing_of(path) or parts.journals) and parts.fingerprint:
        _require_whole(path, path)
        yield path
        return
    with _temporary_folder(scratch) as place:
        copy = _copy_parts(parts, str(place / "copy.db"))
        _require_whole(copy, path)
        try:
            yield copy
        except FileError as error:
            if error.path != Path(copy):
                raise
            raise type(error)(path, error.cause) from error


def is_one_page(path: str) -> bool:
    """Whether a plain file is a first page and no more, as a new install's is without its WAL."""
    return os.path.lexists(path) and Path(path).stat().st_size == _USUAL_PAGE_BYTES


def remove_abandoned() -> None:
    """Remove the copies of processes that were killed. A copy in use has its lock held."""
    for name in {path.stem for path in home.copies().glob("*")}:
        with suppress(filelock.Timeout), _claimed(home.copies() / name):
            pass


@contextmanager
def _temporary_folder(scratch: Path) -> Iterator[Path]:
    with ExitStack() as held:
        with writing_to(scratch):
            place = held.enter_context(_claimed(home.private_folder(scratch) / uuid4().hex))
        yield home.private_folder(place)


@contextmanager
def _claimed(place: Path) -> Iterator[Path]:
    """Lock a copy's folder, and remove it afterwards. The system frees a killed holder's lock."""
    lock = filelock.FileLock(place.with_suffix(".lock"), mode=0o600, blocking=False)
    lock.acquire()
    try:
        yield place
    finally:
        with suppress(FileNotFoundError):
            shutil.rmtree(place)
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()


def _copy_parts(parts: Parts, copy: str) -> str:
    paths, name = (parts.path, *parts.journals), plain_name(parts.path)
    before = list(map(on_disk.state, paths))
    sizes = [_unpack(path, copy + plain_name(path).removeprefix(name)) for path in paths]
    if list(map(on_disk.state, paths)) != before:
        raise LockedError(parts.path, "changed while it was being copied")
    for journal, size in zip(parts.journals, sizes[1:], strict=True):
        if size and parts.modified / 1e9 - Path(journal).stat().st_mtime > _OTHER_NIGHT_SECONDS:
            raise FileError(
                parts.path,
                f"{Path(journal).name} beside it is over an hour older, so it may be from another"
                " backup; delete it if so, or else copy both again",
            )
    return copy


def _unpack(path: str, to: str) -> int:
    """Copy one part, and return its unpacked size."""
    try:
        with _OPENERS[packing_of(path)](path, "rb") as original, Path(to).open("wb") as copy:
            while piece := original.read(2**20):
                # The header's own figure lets us refuse a huge database at once.
                size = copy.tell() + len(piece) if copy.tell() else _stated_size(piece)
                if size > limits.COPY_BYTES:
                    limit = f"{limits.COPY_BYTES // 2**20:,} MiB"
                    raise FileError(path, f"unpacks to more than {limit}, the limit for one file")
                copy.write(piece)
            return copy.tell()
    except (EOFError, zlib.error, gzip.BadGzipFile, zstd.ZstdError) as error:
        _, kind = _FORMATS[packing_of(path)]
        raise FileError(path, f"is not a whole {kind}: it is cut short or damaged") from error
    except OSError as error:
        if not os.path.lexists(path):
            raise LockedError(path, "changed while it was being copied") from error
        raise FileError(path, f"cannot be copied to {Path(to).parent}: {error.strerror}") from error


def _require_true_name(path: str) -> None:
    start, _ = _start_of(path)
    for packing, (magic, kind) in _FORMATS.items():
        if start.startswith(magic) and packing != packing_of(path):
            right = Path(plain_name(path) + packing).name
            raise FileError(path, f"is a {kind}, which its name does not say; rename it to {right}")


def _require_whole(plain: str, backup: str) -> None:
    """SQLite reads a last page that is cut short as whole, and drops a cut WAL's last commit."""
    start, size = _start_of(plain)
    if (missing := _stated_size(start) - size) > 0:
        raise FileError(backup, f"is cut short: it lacks {missing:,} of its bytes")
    if (wal := Path(f"{plain}-wal")).exists() and _is_cut_short(wal):
        raise FileError(backup, "its -wal is cut short")


def _is_cut_short(wal: Path) -> bool:
    """Whether a WAL ends inside a frame that counts, which is one that has the header's salt.

    A `journal_size_limit`, as phones have, cuts it anywhere among frames that no longer count.
    """
    start, size = _start_of(str(wal))
    if size < _WAL_HEADER_BYTES:
        return size > 0
    frame = _FRAME_HEADER_BYTES + int.from_bytes(start[8:12])
    if not (part := (size - _WAL_HEADER_BYTES) % frame):
        return False
    with wal.open("rb") as file:
        file.seek(size - part + 8)
        return start[16:24].startswith(file.read(8))


def _start_of(path: str) -> tuple[bytes, int]:
    """Return a file's first bytes, and its size."""
    try:
        with Path(path).open("rb") as file:
            return file.read(_HEADER_BYTES), file.seek(0, os.SEEK_END)
    except OSError as error:
        raise FileError(path, str(error.strerror).lower()) from error


def _stated_size(start: bytes) -> int:
    """Read a database's size from its header. Zero for any other file."""
    if not start.startswith(_FORMATS[""][0]):
        return 0
    page_size, pages = int.from_bytes(start[16:18]), int.from_bytes(start[28:32])
    return (65_536 if page_size == 1 else page_size) * pages
