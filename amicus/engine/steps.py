"""Every table that follows extraction: what it reads, and how it is built.

Each step is one Dagster asset. The on-demand call runs the same steps, in memory.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple, Protocol, TypeVar

import polars as pl

from amicus import sql
from amicus.catalog import Book, Scholar
from amicus.engine import duck
from amicus.engine.raw import BAD_ROWS
from amicus.engine.signals import profile_signals
from amicus.profile.draft import Draft, draft_batch
from amicus.userfile.request import Request

Frames = Mapping[str, pl.DataFrame]
_Batch = TypeVar("_Batch")
_Result = TypeVar("_Result")

_DRAFTS_PER_BATCH = 250
_DRAFT_TYPES = (pl.String, pl.String, pl.String, pl.Int64, pl.Int64)


class Mapper(Protocol):
    """`map`, or a pool's version of it."""

    def __call__(
        self, function: Callable[[_Batch], _Result], batches: Iterable[_Batch], /
    ) -> Iterator[_Result]: ...


class Context(NamedTuple):
    request: Request
    map: Mapper = map


@dataclass(frozen=True)
class Step:
    name: str
    group: str
    engine: str
    description: str
    inputs: tuple[str, ...]  # `TABLE.bad_rows` is what TABLE's own step left out.
    build: Callable[[Frames, Context], pl.DataFrame]

    def run(self, inputs: Frames, context: Context) -> Frames:
        """The table and, if it marks rows in a `bad_row` column, those rows apart from it."""
        frame = self.build(inputs, context)
        if "bad_row" not in frame.columns:
            return {self.name: frame}
        is_bad = pl.col("bad_row").is_not_null()
        bad_rows = frame.filter(is_bad).select("user_key", "bad_row").unnest("bad_row")
        return {self.name: frame.filter(~is_bad).drop("bad_row"), f"{self.name}.bad_rows": bad_rows}


def _query(group: str, name: str) -> Step:
    path = f"{group}/{name}"

    def build(inputs: Frames, context: Context) -> pl.DataFrame:
        return duck.run(path, inputs, context.request.as_of)

    return Step(name, group, "duckdb", duck.header(path), duck.tables_read(path), build)


def _books(inputs: Frames, context: Context) -> pl.DataFrame:
    books = list(context.request.catalog.books.values())
    return pl.DataFrame(books, dict.fromkeys(Book._fields, pl.String), orient="row")


def _scholars(inputs: Frames, context: Context) -> pl.DataFrame:
    scholars = list(context.request.catalog.scholars.values())
    return pl.DataFrame(scholars, dict.fromkeys(Scholar._fields, pl.String), orient="row")


def _profiles(inputs: Frames, context: Context) -> pl.DataFrame:
    settings = inputs["user_files"].select("user_key", "app_compat", "hidden")
    users = inputs["profile_signals"].join(settings, on="user_key", maintain_order="left")
    rows = users.select(pl.struct(pl.all()).struct.json_encode()).to_series().to_list()
    batches = [rows[at : at + _DRAFTS_PER_BATCH] for at in range(0, len(rows), _DRAFTS_PER_BATCH)]
    write = partial(draft_batch, context.request.catalog, context.request.as_of)
    drafts = list(chain.from_iterable(context.map(write, batches)))
    schema = dict(zip(Draft._fields, _DRAFT_TYPES, strict=True))
    return pl.DataFrame(drafts, schema, orient="row").insert_column(0, users["user_key"])


def _rejected_rows(inputs: Frames, context: Context) -> pl.DataFrame:
    return pl.concat(inputs.values()).sort(BAD_ROWS.names())


_QUERIES = [
    _query(group, path.stem)
    for group in ("staging", "signals", "rollups")
    for path in sorted((sql.ROOT / group).glob("*.sql"))
]
_STAGING_WITH_BAD_ROWS = [
    step.name for step in _QUERIES if " as bad_row" in sql.read(f"{step.group}/{step.name}")
]

STEPS = {
    step.name: step
    for step in (
        Step(
            "catalog_books",
            "catalog",
            "python",
            "One row per book of the catalog: the bundled one, or the app's content database.",
            (),
            _books,
        ),
        Step(
            "catalog_scholars",
            "catalog",
            "python",
            "One row per scholar of the catalog, with their tradition and panel key.",
            (),
            _scholars,
        ),
        *_QUERIES,
        Step(
            "profile_signals",
            "signals",
            "polars",
            "One row per user: the nine signals, and the epoch second when the clock next moves"
            " them.",
            (
                "user_files",
                "book_counts",
                "scholar_counts",
                "journey_status",
                "recent_chapters",
                "current_focus",
            ),
            lambda inputs, context: profile_signals(**inputs),
        ),
        Step(
            "profiles",
            "signals",
            "python",
            "One row per user: the prose, its length in tokens, and the signals' JSON and hash.",
            ("user_files", "profile_signals"),
            _profiles,
        ),
        Step(
            "rejected_rows",
            "rollups",
            "polars",
            "One row per source row that was left out: its table, its key and the reason.",
            tuple(f"{name}.bad_rows" for name in ("user_files", *_STAGING_WITH_BAD_ROWS)),
            _rejected_rows,
        ),
    )
}
