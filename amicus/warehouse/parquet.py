"""Parquet files that carry their own checksum, and that their owner alone can read."""

import os
import tempfile
import zlib
from pathlib import Path
from typing import IO, NamedTuple

import polars as pl

from amicus.errors import FileError, writing_to

_MARK = b"amicus-crc32:"
_NAME = "amicus-table:{};"
_BLANK = b"00000000"
_ROW_GROUP = 25_000  # Rows. To read a batch of users is to decode each group that they are in.
_PIECE = 2**20
_TAIL = 2**18  # Holds the end of the footer, where the checksum is.


class Parquet(NamedTuple):
    path: Path
    checksum: str

    def scan(self) -> pl.LazyFrame:
        """Scan the table as it is now, even if it is replaced later."""
        with self.path.open("rb") as file:  # In a path, Polars would take `*` or `[` for a pattern.
            return pl.scan_parquet(file)

    def in_memory(self) -> pl.LazyFrame:
        """The same from the file's bytes, so that it can be pickled."""
        return pl.scan_parquet(self.path.read_bytes())


def write(rows: pl.LazyFrame, folder: Path, table: str = "") -> Parquet:
    """Stream the rows to a new file in `folder`."""
    metadata = {"amicus_checksum": (_MARK + _BLANK).decode(), "amicus_table": _NAME.format(table)}
    with writing_to(folder), tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        try:
            rows.sink_parquet(
                file.file, compression="lz4", row_group_size=_ROW_GROUP, metadata=metadata
            )
        except pl.exceptions.ComputeError as error:
            if not (cause := str(error).partition("IO error: ")[2]):
                raise
            raise OSError(cause) from error
        at = _checksum_position(file)
        assert at is not None
        checksum = _checksum(file, at)
        file.seek(at)
        file.write(checksum)
    return Parquet(Path(file.name), checksum.decode())


def verified(path: Path) -> Parquet | None:
    """None if the file is missing, or is not byte for byte what we wrote. Polars could panic."""
    try:
        with path.open("rb") as file:
            if (at := _checksum_position(file)) is None:
                return None
            found = _checksum(file, at)
            file.seek(at)
            return Parquet(path, found.decode()) if file.read(len(_BLANK)) == found else None
    except FileNotFoundError:
        return None
    except OSError as error:
        raise FileError(path, str(error.strerror).lower()) from error


def is_ours(path: Path) -> bool:
    """Whether we wrote the file under this name. A copy that someone has made is theirs."""
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL, 0))
        return _NAME.format(path.stem).encode(errors="replace") in file.read()


def _checksum_position(file: IO[bytes]) -> int | None:
    start = file.seek(max(file.seek(0, os.SEEK_END) - _TAIL, 0))
    found = file.read().rfind(_MARK)
    return None if found < 0 else start + found + len(_MARK)


def _checksum(file: IO[bytes], at: int) -> bytes:
    """Sum all the bytes but the checksum's own, which are at `at`."""
    total = file.seek(0)
    while piece := file.read(min(_PIECE, at - file.tell())):
        total = zlib.crc32(piece, total)
    file.seek(at + len(_BLANK))
    return b"%08x" % zlib.crc32(file.read(), total)
