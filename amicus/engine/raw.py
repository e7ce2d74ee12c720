"""Snapshots of files, as typed tables that carry `user_key`."""

from collections.abc import Iterable, Sequence

import polars as pl

from amicus import code_version
from amicus.userfile.extract import Extracted
from amicus.userfile.sources import SOURCES, Source
from amicus.userfile.stored import Choices

BAD_ROWS = pl.Schema(dict.fromkeys(("user_key", "source_table", "row_key", "reason"), pl.String))
RAW_TABLES = (*(source.name for source in SOURCES), "user_files.bad_rows")

_TYPES = {"text": pl.String, "integer": pl.Int64}
_USER_FILES = pl.Schema(
    {
        "user_key": pl.String(),
        "app_compat": pl.Boolean(),
        "hidden": pl.List(pl.String),
        "shown": pl.List(pl.String),
    }
)


def version() -> str:
    """If this changes, every file is read again."""
    read_by = (
        f"userfile/{name}.py"
        for name in ("consent", "extract", "rows", "sources", "stored", "targets")
    )
    return code_version.of(*read_by, "engine/raw.py")


def user_files(choices: Iterable[tuple[str, Choices]]) -> pl.DataFrame:
    return pl.DataFrame([(key, *chosen) for key, chosen in choices], _USER_FILES, orient="row")


def raw_table(name: str, files: Sequence[Extracted]) -> pl.DataFrame:
    """One of `RAW_TABLES`."""
    for source in SOURCES:
        if source.name == name:
            return _unpacked(files, source)
    bad_rows = [(file.user_key, *bad) for file in files for bad in file.snapshot.bad_rows]
    return pl.DataFrame(bad_rows, BAD_ROWS, orient="row")


def _unpacked(files: Sequence[Extracted], source: Source) -> pl.DataFrame:
    names = [column.name for column in source.columns]
    packed = [
        (file.user_key, *arrays)
        for file in files
        if (arrays := file.snapshot.columns[source.name])[0] != "[]"
    ]
    lists = (pl.col(c.name).str.json_decode(pl.List(_TYPES[c.type])) for c in source.columns)
    schema = dict.fromkeys(["user_key", *names], pl.String)
    return pl.DataFrame(packed, schema, orient="row").with_columns(lists).explode(names)
