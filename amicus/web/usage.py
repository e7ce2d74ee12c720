"""Usage: the live counters, and every month as the rollup would count it now."""

import calendar
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from datetime import datetime
from typing import NamedTuple

from flask import Blueprint, render_template

from amicus import MonthlyUsage
from amicus.store.usage import MONTH_HEADERS
from amicus.web.site import current

MONTHS_CHARTED = 12
MEANINGS = (  # Of the columns after the month.
    "Calls to the AI that the app or your harness counted. Deleting a chat takes none back.",
    "Days with at least one query.",
    "The most queries on one day.",
    "Your stored messages, also those that you imported or added on this page.",
    "Stored replies, also imported ones.",
    "Stored conversations that began in the month.",
)

routes = Blueprint("usage", __name__)


class Column(NamedTuple):
    month: str
    year: int
    queries: int


@routes.get("/usage")
def show() -> str:
    site = current()
    now, months = site.now(), site.db.usage.monthly(live=True)
    return render_template(
        "usage.html",
        now=now,
        today=site.db.usage.today(now),
        this_month=site.db.usage.this_month(now),
        is_opted_out=site.db.profile.is_opted_out(),
        headers=MONTH_HEADERS,
        meanings=zip(MONTH_HEADERS[1:], MEANINGS, strict=True),
        rows=[astuple(month) for month in reversed(months)],
        columns=list(_columns(months, now)),
    )


def _columns(months: Sequence[MonthlyUsage], now: datetime) -> Iterator[Column]:
    """The months up to now, oldest first. One without a row had no queries."""
    queries = {row.month: row.query_count for row in months}
    for back in reversed(range(MONTHS_CHARTED)):
        year, index = divmod(now.year * 12 + now.month - 1 - back, 12)
        count = queries.get(f"{year:04}-{index + 1:02}", 0)
        yield Column(calendar.month_abbr[index + 1], year, count)
