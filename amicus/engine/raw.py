"""The raw tables: what was read from some files, as typed frames."""

from collections.abc import Mapping, Sequence

import polars as pl

from amicus.engine.columns import DECLARED
from amicus.engine.runner import Frames
from amicus.userfile.extract import Read
from amicus.userfile.sources import UNREADABLE_ROWS, Source

_TYPES = {"text": pl.String, "integer": pl.Int64}


def raw_tables(sources: Sequence[Source], files: Mapping[str, Read]) -> Frames:
    """Make the tables of these files, which are given by `user_key`."""
    chosen = [(key, *choices) for key, (choices, _) in files.items()]
    bad_rows = [(key, *bad) for key, (_, rows) in files.items() for bad in rows.bad_rows]
    unpacked = pl.collect_all(_unpacked(source, files) for source in sources)
    return {
        "user_files": pl.DataFrame(chosen, DECLARED["user_files"], orient="row"),
        UNREADABLE_ROWS: pl.DataFrame(bad_rows, DECLARED["rejected_rows"], orient="row"),
    } | {source.name: frame for source, frame in zip(sources, unpacked, strict=True)}


def _unpacked(source: Source, files: Mapping[str, Read]) -> pl.LazyFrame:
    names = [column.name for column in source.columns]
    packed = [
        (key, *arrays)
        for key, (_, rows) in files.items()
        if (arrays := rows.columns[source.name])[0] != "[]"
    ]
    lists = (pl.col(c.name).str.json_decode(pl.List(_TYPES[c.type])) for c in source.columns)
    schema = dict.fromkeys(["user_key", *names], pl.String)
    return pl.LazyFrame(packed, schema, orient="row").with_columns(lists).explode(names)
