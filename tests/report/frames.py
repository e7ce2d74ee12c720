"""Figures straight from frames, for claims that need many people and no file."""

from datetime import date, datetime

import polars as pl

from amicus import catalog, times
from amicus.engine import builtin
from amicus.profile.rules import Rules
from amicus.report import figures, totals
from amicus.report.queries import FileCounts
from tests.helpers import NOW

_TEXT, _COUNT, _TIME = pl.String, pl.Int64, pl.Datetime
_BOOKS, _SCHOLARS = catalog.bundled().books, catalog.bundled().scholars
_PIPELINE = builtin.assemble(Rules(monthly_quotas=(300,)))


def figures_of(people, *, days=None, as_of=NOW, **history):
    days = pl.DataFrame() if days is None else days
    files = FileCounts(people, 0, 0, 0)
    return figures.compute(_tables(people, **history), days, files, as_of, _PIPELINE)


def with_run(days, people, day, *, on=None, failed=0, **history):
    """`fleet_totals` after a run as of `day`. The clock says `on`, or else `day`."""
    days = pl.DataFrame() if days is None else days
    files, today = FileCounts(people + failed, 0, failed, 0), date.fromisoformat(on or day)
    return totals.with_run(days, _tables(people, **history), files, times.parse(day), today)


def _tables(people, *, asked=(), read=(), opened=(), cited=(), journeys=(), tokens=None):
    """The tables of `people` people, numbered from 0.

    Rows of `asked` are (people, day, queries), of `read` (people, book, chapters, day), and of
    `cited` (people, scholar, times), of `opened` those and perhaps a month, and of `journeys`
    (people, title, next step of 9, last activity, is archived). Each holds for all its people.
    """

    def table(rows=(), **columns):
        each = [(str(person), *rest) for who, *rest in rows for person in who]
        return pl.LazyFrame(each, {"user_key": _TEXT} | columns, orient="row")

    def names(key, entries):
        return pl.LazyFrame({key: list(entries), "name": [one.name for one in entries.values()]})

    time = datetime.fromisoformat
    usage = table(
        [(who, time(day), n) for who, day, n in asked], usage_day=_TIME, query_count=_COUNT
    )
    opens = table(
        [(*row, "2026-01")[:4] for row in opened], scholar_id=_TEXT, opens=_COUNT, month=_TEXT
    )
    month = pl.col("usage_day").dt.strftime("%Y-%m")
    return {
        "stg_usage_days": usage,
        "monthly_usage": usage.group_by("user_key", month=month).agg(pl.sum("query_count")),
        "scholar_opens_monthly": opens,
        "plan_status": table(
            [(who, title, step, time(day), off) for who, title, step, day, off in journeys],
            title=_TEXT,
            next_step=_COUNT,
            last_activity_at=_TIME,
            is_archived=pl.Boolean,
        ).with_columns(plan_id=pl.int_range(pl.len()), plan_type=pl.lit("journey"), steps=9),
        "stg_chapters": table([(who, time(day)) for who, *_, day in read], visited_at=_TIME),
        "book_counts": table(
            [(who, book, _BOOKS[book].genre, n) for who, book, n, _ in read],
            book_id=_TEXT,
            genre=_TEXT,
            chapters_read=_COUNT,
        ),
        "scholar_counts": opens.group_by("user_key", "scholar_id").agg(open_count=pl.sum("opens")),
        "chat_topics": table(cited, topic_id=_TEXT, mentions=_COUNT).with_columns(
            kind=pl.lit("scholar")
        ),
        "profiles": pl.LazyFrame({"token_count": tokens or [20] * people}).with_columns(
            is_thin=False, is_shortened=False, sections=["baseline"]
        ),
        "rejected_rows": table(source_table=_TEXT, reason=_TEXT),
        "unknown_ids": table(kind=_TEXT, unknown_id=_TEXT),
        "catalog_books": names("book_id", _BOOKS).with_columns(
            genre=pl.Series([book.genre for book in _BOOKS.values()])
        ),
        "catalog_scholars": names("scholar_id", _SCHOLARS),
    }
