"""The raw tables: what was read from some files, as typed frames."""

from collections.abc import Mapping, Sequence

import polars as pl

from amicus.engine.columns import DECLARED
from amicus.engine.pipeline import Pipeline
from amicus.engine.runner import Frames
from amicus.userfile.extract import Read
from amicus.userfile.rows import NO_TABLE, SourceRows
from amicus.userfile.sources import SOURCES, UNREADABLE_ROWS, Source

_TYPES = {"text": pl.String, "integer": pl.Int64}


def raw_tables(sources: Sequence[Source], files: Mapping[str, Read]) -> Frames:
    """Make the tables of these files, which are given by `user_key`."""
    users = [(key, *chosen, _missing(sources, rows)) for key, (chosen, rows) in files.items()]
    bad_rows = [(key, *bad) for key, (_, rows) in files.items() for bad in rows.bad_rows]
    unpacked = pl.collect_all((_unpacked(s, files) for s in sources), engine="in-memory")
    return {
        "user_files": pl.DataFrame(users, DECLARED["user_files"], orient="row"),
        UNREADABLE_ROWS: pl.DataFrame(bad_rows, DECLARED["rejected_rows"], orient="row"),
    } | {source.name: frame for source, frame in zip(sources, unpacked, strict=True)}


def unknown_table_warnings(pipeline: Pipeline, user_files: pl.LazyFrame) -> list[str]:
    """Name each table that an extension reads and none of these files has. It may be misspelt."""
    added = {source.table for source in pipeline.sources[len(SOURCES) :]}
    if not added:
        return []
    missing = pl.col("missing_tables").list
    is_unknown = {table: (pl.len() > 0) & missing.contains(table).all() for table in sorted(added)}
    found = user_files.select(**is_unknown).collect(engine="in-memory").row(0, named=True)
    return [
        f"an extension gets no rows from the table {table}, which no file that was read has;"
        " check its spelling"
        for table in is_unknown
        if found[table]
    ]


def _missing(sources: Sequence[Source], rows: SourceRows) -> list[str]:
    return sorted({source.table for source in sources if rows.digests[source.name] == NO_TABLE})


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
