"""Usage: the live counters, and the months that the last pipeline run stored."""

import calendar
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from flask import Blueprint, render_template

from amicus import MonthlyUsage
from amicus.text import printable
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
    now, months = site.now(), site.db.usage.monthly()
    this_month = site.db.usage.this_month(now)
    stored = sum(row.query_count for row in months if row.month == f"{now:%Y-%m}")
    return render_template(
        "usage.html",
        now=now,
        today=site.db.usage.today(now),
        this_month=this_month,
        months=months,
        columns=columns(months),
        behind=stored != this_month,
        command=printable(f"amicus run {shlex.quote(str(site.path))}"),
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
