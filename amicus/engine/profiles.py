"""The table `profiles`: each person's signals are gathered here, and worded by the workers."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache

import orjson
import polars as pl

from amicus.engine.columns import DECLARED, good_rows
from amicus.engine.pipeline import Mapper, Pipeline
from amicus.engine.runner import Frames, Tables
from amicus.engine.updates import drafts
from amicus.errors import InvalidInputError
from amicus.userfile.stored import Choices

_MADE_FROM = pl.Schema({"sources": list[str], "clock_moves_it_at": int})


def inputs(pipeline: Pipeline, choices: Choices | None = None) -> list[str]:
    """List the tables that a profile with these choices is made from, or that any may be."""
    return sorted({"profile_signals", "book_counts", *_read_row_by_row(pipeline, choices)})


def _read_row_by_row(pipeline: Pipeline, choices: Choices | None = None) -> list[str]:
    """List those whose rows go to the wording as they are."""
    on = (s for s in pipeline.sections if not choices or s.is_on(choices, pipeline.rules))
    for_the_app = ["app_signals"] if not choices or choices.app_compat else []
    # `draft_of` needs these two even where a host's section has taken the place of ours.
    always = ["journey_status", "tradition_counts"]
    return sorted({*always, *for_the_app, *(section.query for section in on if section.query)})


def build(
    pipeline: Pipeline, tables: Tables, frames: Frames, as_of: datetime, mapper: Mapper
) -> pl.DataFrame:
    keys = frames["user_files"]["user_key"]
    rows = signal_rows(pipeline, tables, frames, as_of)
    worded = drafts(pipeline, as_of, rows, mapper)
    named = (draft._asdict() | {"user_key": key} for key, draft in zip(keys, worded, strict=True))
    return _frame(named, DECLARED["profiles"])


def signal_rows(pipeline: Pipeline, tables: Tables, frames: Frames, as_of: datetime) -> list[str]:
    """Gather all that each person's profile is made from, as JSON, which is quick to send."""
    users = frames["user_files"].hstack(_made_from(pipeline, tables, frames, as_of)).lazy()
    users = users.join(frames["profile_signals"].lazy(), on="user_key", maintain_order="left")
    latest = frames["book_counts"].lazy().group_by("user_key").agg(pl.max("last_visit"))
    users = users.join(latest, on="user_key", how="left", maintain_order="left")
    for name in (name for name in _read_row_by_row(pipeline) if frames[name].height):
        if "user_key" not in frames[name].columns or frames[name].width == 1:
            raise InvalidInputError(f"a section reads {name}, which needs user_key and a value")
        rows = good_rows(frames[name]).lazy().group_by("user_key")
        lists = rows.agg(pl.struct(pl.exclude("user_key")).alias(f"rows.{name}"))
        users = users.join(lists, on="user_key", how="left", maintain_order="left")
    users = users.with_columns(changes_at=pl.min_horizontal("changes_at", "clock_moves_it_at"))
    encoded = users.select(pl.struct(pl.all()).struct.json_encode())
    return encoded.collect(engine="in-memory").to_series().to_list()


def _made_from(pipeline: Pipeline, tables: Tables, frames: Frames, as_of: datetime) -> pl.DataFrame:
    """For each user, the raw tables behind their profile, and how long a host's query holds."""

    @cache
    def of(choices: Choices) -> dict[str, object]:
        names = inputs(pipeline, choices)
        follows_clock = any(table.follows_clock for table in tables.upstream(names))
        moves_at = int(as_of.timestamp()) + 1 if follows_clock else None
        return {"sources": tables.sources_of(names), "clock_moves_it_at": moves_at}

    chosen = frames["user_files"].select(*Choices._fields).iter_rows()
    rows = [of(Choices(compat, tuple(hidden), tuple(shown))) for compat, hidden, shown in chosen]
    return _frame(rows, _MADE_FROM)


def _frame(rows: Iterable[dict[str, object]], schema: pl.Schema) -> pl.DataFrame:
    """Polars reads lists from JSON several times faster than it takes them from Python."""
    encoded = pl.Series([orjson.dumps(row).decode() for row in rows], dtype=pl.String)
    return encoded.str.json_decode(pl.Struct(schema)).struct.unnest()
