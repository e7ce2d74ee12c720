"""Stored tables: Parquet files that are replaced in one step, and that their owner alone can read.

Each holds, in its own metadata, a checksum and a note of what it was built from.
"""

import io
import json
import os
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from amicus import home
from amicus.errors import AmicusError, FileError
from amicus.fleet.workspace import Workspace

MANIFEST = "manifest"

_MARK = b"amicus-crc32:"
_BLANK = b"00000000"


@dataclass(frozen=True)
class Table:
    content: bytes  # Polars is never given a path, in which it would read `*` or `[` as patterns.
    built_from: dict[str, Any]

    def scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.content)

    def read(self) -> pl.DataFrame:
        return pl.read_parquet(self.content)

    @cached_property
    def height(self) -> int:
        return int(self.scan().select(pl.len()).collect().item())


class Warehouse:
    """With `in_memory`, what is stored stays in this object and the disk is only read."""

    def __init__(
        self, workspace: Workspace, warn: Callable[[str], None], *, in_memory: bool = False
    ) -> None:
        self._workspace = workspace
        self._warn = warn
        self._in_memory = in_memory
        self._tables: dict[str, Table | None] = {}

    def __getitem__(self, name: str) -> Table:
        if table := self.get(name):
            return table
        raise AmicusError(f"{self.path(name)} is missing or damaged; a run builds it again")

    def get(self, name: str) -> Table | None:
        """None if it is missing, or is not byte for byte what we stored."""
        if name not in self._tables:
            self._tables[name] = self._load(name)
        return self._tables[name]

    def path(self, name: str) -> Path:
        """What is no asset lies outside the folder that analysts query."""
        table, _, part = name.partition(".")
        is_asset = not part and name != MANIFEST
        folder = self._workspace.warehouse if is_asset else self._workspace.folder / part
        return folder / f"{table}.parquet"

    def store(
        self, name: str, parts: Sequence[pl.LazyFrame], built_from: Mapping[str, Any]
    ) -> None:
        """The table becomes `parts`, one after another."""
        metadata = {"amicus": json.dumps(built_from), "amicus_checksum": (_MARK + _BLANK).decode()}
        buffer = io.BytesIO()
        pl.concat(parts).sink_parquet(buffer, compression="lz4", metadata=metadata)
        before, _, after = _split(buffer.getvalue())
        content = b"".join((before, _checksum(before, after), after))
        if not self._in_memory:
            replace_file(self.path(name), content)
        self._tables[name] = Table(content, dict(built_from))

    def _load(self, name: str) -> Table | None:
        try:
            content = (path := self.path(name)).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise FileError(path, str(error.strerror).lower()) from error
        # Polars can panic on a damaged file, so it sees none.
        before, checksum, after = _split(content)
        if checksum == _checksum(before, after):
            return Table(content, json.loads(pl.read_parquet_metadata(content)["amicus"]))
        if _MARK in content or not self._may_be_format_3(name):
            self._warn(f"{path} is damaged, or was changed by another program; it is built again")
        return None

    def _may_be_format_3(self, name: str) -> bool:
        """That format has no checksums, so its tables are replaced without a warning."""
        if name == MANIFEST:
            return not self.path("user_files").exists()
        return not ((manifest := self.get(MANIFEST)) and manifest.built_from["completed_run"])


def packed(frame: pl.DataFrame) -> pl.LazyFrame:
    """The same rows, in a fraction of the memory."""
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="lz4")
    return pl.scan_parquet(buffer.getvalue())


def replace_file(path: Path, content: bytes) -> None:
    """Whole or not at all, durably, and for its owner alone."""
    partial = home.private_folder(path.parent) / f"{path.name}.partial"
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise FileError(path, f"cannot be written: {str(error.strerror).lower()}") from error


def _split(content: bytes) -> tuple[memoryview, bytes, memoryview]:
    """Around the checksum, which is the last thing that we put in the footer."""
    start = content.rfind(_MARK) + len(_MARK)
    view, end = memoryview(content), start + len(_BLANK)
    return view[:start], content[start:end], view[end:]


def _checksum(before: memoryview, after: memoryview) -> bytes:
    return b"%08x" % zlib.crc32(after, zlib.crc32(before))
