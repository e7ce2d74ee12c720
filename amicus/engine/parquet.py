"""Parquet files that are whole or absent, and that their owner alone can read."""

import io
import os
from pathlib import Path

import polars as pl

from amicus.errors import FileError


def write(frame: pl.DataFrame, path: Path, *, durable: bool = False) -> None:
    """Replace `path` in one step. `durable` is for files that the next run relies on."""
    content = io.BytesIO()
    frame.write_parquet(content, compression="lz4", statistics=durable)
    partial = path.with_suffix(".partial")
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content.getbuffer())
            file.flush()
            if durable:
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise FileError(path, f"cannot be written: {str(error.strerror).lower()}") from error


def read(path: Path) -> pl.DataFrame:
    # As bytes, because Polars would read `*`, `[` or `=` in a path as patterns.
    try:
        return pl.read_parquet(path.read_bytes())
    except OSError as error:
        raise FileError(path, str(error.strerror or error).lower()) from error
    except pl.exceptions.PolarsError as error:
        raise FileError(path, "not a whole Parquet file") from error
