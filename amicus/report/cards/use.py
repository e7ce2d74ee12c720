"""Cards on asking Amicus: months, quotas and retention. The newest month comes first."""

from collections.abc import Iterator
from datetime import date
from itertools import groupby
from operator import itemgetter

from amicus.report import charts
from amicus.report.cards import words
from amicus.report.cards.card import Card
from amicus.report.cards.words import capital, counted, month_name, number, people, share
from amicus.report.charts import Bar, Cell
from amicus.report.figures import MONTHS_SHOWN, Figures, Row

_QUOTA_COLUMNS = words.QUOTA_PARTS | {"people": "In all"}


def cards(figures: Figures) -> Iterator[Card]:
    months = figures.months[::-1]
    if any(row["askers"] for row in months):
        yield _askers(months)
    if any(row["queries"] or row["closed_queries"] for row in months):
        yield _queries(months)
    elif all(row["askers"] == 0 for row in months):
        yield Card("months", "Nobody has asked Amicus")
    for _, rows in groupby(figures.quotas, itemgetter("quota")):
        yield from _quota(list(rows)[::-1])
    if later := [row for row in reversed(figures.retention) if row["months_later"]]:
        yield _retention(later)


def _askers(months: list[Row]) -> Card:
    now, last = months[:2]
    return Card(
        "months",
        f"{capital(people(now['askers']))} asked Amicus so far in {month_name(now['month'])},"
        f" and {people(last['askers'])} in {month_name(last['month'])}",
        "People who made at least one query, by UTC month.",
        _by_month([row | {"shown": row["askers"]} for row in months]),
        months,
    )


def _queries(months: list[Row]) -> Card:
    rows = [row | {"shown": row["closed_queries"] or row["queries"]} for row in months]
    headline = "Queries by month"
    if amounts := [
        f"{counted(row['shown'], 'query', 'queries')}{' so far' * row['is_partial']}"
        f" in {month_name(row['month'])}"
        for row in rows[:2]
        if row["shown"] is not None
    ]:
        headline = f"Amicus took {', and '.join(amounts)}"
    caption = "Queries counted against the quota. A past month keeps its highest count when"
    caption += " people clear their chats, opt out or leave."
    if closed := next((row for row in months if row["closed_queries"]), None):
        day = words.day_name(date.fromisoformat(closed["closed_on"]))
        caption += f" {month_name(closed['month'])} closed on {day}"
        caption += f" at {closed['closed_queries']:,}"
        if closed["queries"] is not None:
            caption += f", and the files now hold {closed['queries']:,}"
        caption += "."
    return Card("months", headline, caption, _by_month(rows), months)


def _by_month(rows: list[Row]) -> str:
    return charts.bars(
        [
            Bar(_label(row), row["shown"], number(row["shown"]), _colour(row))
            for row in rows[:MONTHS_SHOWN]
        ]
    )


def _quota(rows: list[Row]) -> Iterator[Card]:
    """With no number to chart, the page's headline says all that there is."""
    if most := max(row[field] or 0 for row in rows for field in _QUOTA_COLUMNS):
        cells = [
            Cell(_label(row), column, (row[field] or 0) / most, number(row[field]))
            for row in rows
            for field, column in _QUOTA_COLUMNS.items()
        ]
        yield Card(
            "quotas",
            words.quota_now(rows[0]),
            "Near is 80% of the quota or more. Files do not name a person's plan, so those past a"
            " quota may be on a higher one.",
            charts.grid(cells, [*_QUOTA_COLUMNS.values()]),
            rows,
        )


def _retention(rows: list[Row]) -> Card:
    headline = "It is too early to say how many people come back"
    if row := next((r for r in rows if r["months_later"] == 1 and not r["is_partial"]), None):
        began = f"{people(row['people'])} who first asked in {month_name(row['first_month'])}"
        headline = f"How many of the {began} came back is withheld"
        if row["askers"] is not None:
            headline = f"Of {began}, {share(row['askers'], row['people'])} asked the next month"
    cells = [
        Cell(
            f"{month_name(row['first_month'], '%b %Y')} ({row['people']:,})",
            str(row["months_later"]),
            (row["askers"] or 0) / row["people"],
            number(row["askers"] and round(100 * row["askers"] / row["people"]))
            + "*" * row["is_partial"],
        )
        for row in rows
    ]
    columns = [str(later) for later in range(1, MONTHS_SHOWN)]
    caption = "Of the people who first asked in a month (in brackets), the percentage who asked in"
    caption += " each later one. * is this month so far."
    chart = charts.grid(cells, columns, "Months after the first")
    return Card("retention", headline, caption, chart, rows)


def _label(row: Row) -> str:
    return month_name(row["month"], "%b so far" if row["is_partial"] else "%b %Y")


def _colour(row: Row) -> str:
    return charts.PALE if row["is_partial"] else charts.BLUE
