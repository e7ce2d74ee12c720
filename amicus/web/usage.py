"""Usage: the live counters, and every month as the rollup would count it now."""

import calendar
from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

from flask import Blueprint, render_template

from amicus import MonthlyUsage
from amicus.store.usage import MONTH_HEADERS
from amicus.web.site import current

MONTHS_CHARTED = 12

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
        is_opted_out=not months and site.db.profile.inspect(now).opted_out,
        headers=MONTH_HEADERS,
        rows=[astuple(month) for month in reversed(months)],
        columns=columns(months),
    )


def columns(months: Sequence[MonthlyUsage]) -> list[Column]:
    """The latest months, one after another: a month without a row had no queries."""
    queries = {_ordinal(row.month): row.query_count for row in months}
    if not queries:
        return []
    first = max(min(queries), max(queries) - MONTHS_CHARTED + 1)
    return [
        Column(calendar.month_abbr[ordinal % 12 + 1], ordinal // 12, queries.get(ordinal, 0))
        for ordinal in range(first, max(queries) + 1)
    ]


def _ordinal(month: str) -> int:
    year, number = month.split("-")
    return int(year) * 12 + int(number) - 1
