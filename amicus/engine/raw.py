"""Snapshots of files, as typed tables that carry `user_key`."""

from collections.abc import Sequence

import polars as pl

from amicus.userfile.extract import Extracted
from amicus.userfile.request import Request
from amicus.userfile.sources import PROFILE_SOURCES, SOURCES, Source

BAD_ROWS = pl.Schema(dict.fromkeys(("user_key", "source_table", "row_key", "reason"), pl.String))

_TYPES = {"text": pl.String, "integer": pl.Int64}
_USER_FILES = pl.Schema(
    {
        "user_key": pl.String(),
        "fingerprint": pl.String(),
        "digest": pl.String(),
        "profile_digest": pl.String(),
        "app_compat": pl.Boolean(),
        "hidden": pl.List(pl.String),
        "stored_json": pl.String(),
    }
)


def raw_tables(
    files: Sequence[Extracted], request: Request, *, profile_only: bool = False
) -> dict[str, pl.DataFrame]:
    users = [
        (
            key,
            fingerprint,
            snapshot.digest,
            snapshot.profile_digest,
            *request.settings(snapshot.stored.settings),
            snapshot.stored.to_json(),
        )
        for key, snapshot, fingerprint in files
    ]
    bad_rows = [(file.user_key, *bad) for file in files for bad in file.snapshot.bad_rows]
    sources = PROFILE_SOURCES if profile_only else SOURCES
    return {
        "user_files": pl.DataFrame(users, _USER_FILES, orient="row"),
        "user_files.bad_rows": pl.DataFrame(bad_rows, BAD_ROWS, orient="row"),
        **{source.name: _unpacked(files, source) for source in sources},
    }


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
