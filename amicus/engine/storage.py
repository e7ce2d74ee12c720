"""What the runner needs of a storage, and the storage in memory. `amicus.fleet` has the other."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol, TypeVar

import polars as pl

from amicus.userfile.rows import SourceRows
from amicus.userfile.sources import UNREADABLE_ROWS, Source
from amicus.userfile.stored import Choices

Frames = dict[str, pl.DataFrame]
_Frame = TypeVar("_Frame", pl.DataFrame, pl.LazyFrame)

BAD_ROWS = pl.Schema(dict.fromkeys(("user_key", "source_table", "row_key", "reason"), pl.String))

_TYPES = {"text": pl.String, "integer": pl.Int64}
_NAMES = pl.List(pl.String)
_USER_FILES = pl.Schema(
    {"user_key": pl.String(), "app_compat": pl.Boolean(), "hidden": _NAMES, "shown": _NAMES}
)


class Storage(Protocol):
    def is_current(self, name: str) -> bool:
        """Whether the table is there, and made from the latest extraction."""

    def scan(self, name: str) -> pl.LazyFrame: ...

    def batches(self, names: Sequence[str], by_clock: bool) -> Iterator[Frames]:
        """Give the tables of each batch of users whose rows in `names` are outdated.

        The caller adds the new rows of `names` to each batch, and the storage keeps them.
        """


class Memory(Frames):
    """The tables of one file."""

    def is_current(self, name: str) -> bool:
        return name in self

    def scan(self, name: str) -> pl.LazyFrame:
        return self[name].lazy()

    def batches(self, names: Sequence[str], by_clock: bool) -> Iterator[Frames]:
        yield self


def good_rows(frame: _Frame) -> _Frame:
    """Leave out the rows that a staging query has marked in its `bad_row` column."""
    if not isinstance(frame.collect_schema().get("bad_row"), pl.Struct):
        return frame
    return frame.filter(pl.col("bad_row").is_null()).drop("bad_row")


def raw_tables(
    sources: Sequence[Source], files: Mapping[str, tuple[Choices, SourceRows]]
) -> Frames:
    """Turn what was read from some files, by `user_key`, into typed tables."""
    chosen = [(key, *choices) for key, (choices, _) in files.items()]
    bad_rows = [(key, *bad) for key, (_, rows) in files.items() for bad in rows.bad_rows]
    unpacked = pl.collect_all(_unpacked(source, files) for source in sources)
    return {
        "user_files": pl.DataFrame(chosen, _USER_FILES, orient="row"),
        UNREADABLE_ROWS: pl.DataFrame(bad_rows, BAD_ROWS, orient="row"),
    } | {source.name: frame for source, frame in zip(sources, unpacked, strict=True)}


def _unpacked(source: Source, files: Mapping[str, tuple[Choices, SourceRows]]) -> pl.LazyFrame:
    names = [column.name for column in source.columns]
    packed = [
        (key, *arrays)
        for key, (_, rows) in files.items()
        if (arrays := rows.columns[source.name])[0] != "[]"
    ]
    lists = (pl.col(c.name).str.json_decode(pl.List(_TYPES[c.type])) for c in source.columns)
    schema = dict.fromkeys(["user_key", *names], pl.String)
    return pl.LazyFrame(packed, schema, orient="row").with_columns(lists).explode(names)
