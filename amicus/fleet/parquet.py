"""Parquet files that carry their own checksum, and that their owner alone can read."""

import os
import tempfile
import zlib
from pathlib import Path
from typing import IO, NamedTuple

import polars as pl

from amicus.errors import FileError, writing_to

_MARK = b"amicus-crc32:"
_BLANK = b"00000000"
_PIECE = 2**20
_TAIL = 2**18  # Holds the end of the footer, where the checksum is.


class Parquet(NamedTuple):
    path: Path
    checksum: str

    def scan(self) -> pl.LazyFrame:
        """Scan the table as it is now, even if it is replaced later."""
        with self.path.open("rb") as file:  # In a path, Polars would take `*` or `[` for a pattern.
            return pl.scan_parquet(file)


def write(rows: pl.LazyFrame, folder: Path) -> Parquet:
    """Stream the rows to a new file in `folder`."""
    metadata = {"amicus_checksum": (_MARK + _BLANK).decode()}
    with writing_to(folder), tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        try:
            rows.sink_parquet(file.file, compression="lz4", metadata=metadata)
        except pl.exceptions.ComputeError as error:
            if not (cause := str(error).partition("IO error: ")[2]):
                raise
            raise OSError(cause) from error
        file.write(checksum := _checksum(file))
    return Parquet(Path(file.name), checksum.decode())


def verified(path: Path) -> Parquet | None:
    """None if the file is missing, or is not byte for byte what we wrote. Polars could panic."""
    try:
        with path.open("rb") as file:
            if _MARK in _tail(file) and (found := _checksum(file)) == file.read(len(_BLANK)):
                return Parquet(path, found.decode())
    except OSError as error:
        if not isinstance(error, FileNotFoundError):
            raise FileError(path, str(error.strerror).lower()) from error
    return None


def is_ours(path: Path) -> bool:
    """Whether we wrote the file, whatever has happened to it since."""
    with path.open("rb") as file:
        return _MARK in _tail(file)


def _tail(file: IO[bytes]) -> bytes:
    file.seek(max(file.seek(0, os.SEEK_END) - _TAIL, 0))
    return file.read()


def _checksum(file: IO[bytes]) -> bytes:
    """Sum all the bytes but the checksum's own, and leave the file at those."""
    rest = _tail(file).rpartition(_MARK)[2]
    at, total = file.tell() - len(rest), file.seek(0)
    while piece := file.read(min(_PIECE, at - file.tell())):
        total = zlib.crc32(piece, total)
    return b"%08x" % zlib.crc32(rest[len(_BLANK) :], total)
