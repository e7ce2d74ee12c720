"""Cards on what people study: books, genres, scholars and journeys."""

from collections.abc import Iterator
from datetime import date

from amicus.report import charts, closing
from amicus.report.cards.card import Card
from amicus.report.cards.words import counted, leads, month_name, number, people, share
from amicus.report.charts import Bar
from amicus.report.figures import Figures, Row
from amicus.report.privacy import FEWEST_PEOPLE

_LEADERS = 10
_PAIRS = 8


def cards(figures: Figures) -> Iterator[Card]:
    if figures.totals["profiles"] >= FEWEST_PEOPLE:
        yield _books(figures.books)
        yield _genres(figures.genres)
        yield _opens(figures.scholars)
        yield _citations(figures.scholars)
        if figures.rising_scholars is not None:
            yield _rising(figures.rising_scholars, closing.previous_month(figures.as_of.date()))
        if figures.journeys is not None:
            yield _journeys(figures.journeys)


def _named(rows: list[Row], field: str) -> list[Row]:
    return [row for row in rows if row[field] and not row["is_folded"]]


def _books(rows: list[Row]) -> Card:
    if not (books := _named(rows, "readers")):
        return Card("books", f"No book has {FEWEST_PEOPLE} readers yet", rows=rows)
    bars = [Bar(row["book"], row["readers"], number(row["readers"])) for row in books[:_LEADERS]]
    return Card(
        "books",
        f"{leads(books, 'book', 'readers')} among books, with {bars[0].label} readers",
        "People who have read any chapter of each leading book.",
        charts.bars(bars),
        rows,
    )


def _genres(rows: list[Row]) -> Card:
    rows = [row | {"genre": row["genre"].replace("_", " ").capitalize()} for row in rows]
    if not (genres := _named(rows, "chapters")):
        return Card("genres", f"No genre has {FEWEST_PEOPLE} readers yet", rows=rows)
    bars = [Bar(row["genre"], row["chapters"], number(row["chapters"])) for row in genres]
    return Card(
        "genres",
        f"{leads(genres, 'genre', 'chapters')} among genres, with {bars[0].label} chapters read",
        f"Chapters read in each genre that has {FEWEST_PEOPLE} readers or more. A chapter counts"
        " once for a person.",
        charts.bars(bars[:_LEADERS]),
        rows,
    )


def _opens(rows: list[Row]) -> Card:
    caption = "The app records opens for premium users only."
    if not (opened := _named(rows, "opens")):
        return Card("scholars", f"No scholar has been opened by {FEWEST_PEOPLE} people", caption)
    bars = [Bar(row["scholar"], row["opens"], number(row["opens"])) for row in opened[:_LEADERS]]
    return Card(
        "scholars",
        f"{leads(opened, 'scholar', 'opens')} among scholars, with {bars[0].label} opens",
        f"Opens of the leading scholars' commentary, among those opened by {FEWEST_PEOPLE} people"
        f" or more. {caption}",
        charts.bars(bars),
        rows,
    )


def _citations(rows: list[Row]) -> Card:
    if not (cited := sorted(_named(rows, "citations"), key=lambda row: -row["citations"])):
        return Card(
            "scholars", f"No scholar is cited in the saved answers of {FEWEST_PEOPLE} people"
        )
    citations, opens = (sum(r[f] for r in _named(rows, f)) for f in ("citations", "opens"))
    most = cited[0]["citations"]
    bars = [
        Bar(row["scholar"], part and part / whole, share(part, whole), colour)
        for row in cited[:_PAIRS]
        for part, whole, colour in (
            (row["citations"], citations, charts.OCHRE),
            (row["opens"], opens, charts.BLUE),
        )
    ]
    return Card(
        "scholars",
        f"{leads(cited, 'scholar', 'citations')} in answers, with {most:,} citations",
        f"Each scholar's share of {counted(citations, 'citation')} in saved answers, beside their"
        f" share of people's opens. Both count only scholars with {FEWEST_PEOPLE} people or more.",
        charts.bars(bars, {charts.OCHRE: "Cited in answers", charts.BLUE: "Opened by people"}),
        rows,
    )


def _rising(rows: list[Row], month: str) -> Card:
    before = closing.previous_month(date.fromisoformat(f"{month}-01"))
    now, then = month_name(month), month_name(before)
    if not rows:
        caption = f"That takes {FEWEST_PEOPLE} people or more in {now}, and fewer in {then}."
        return Card("rising_scholars", "No scholar is rising", caption)
    bars = [
        Bar(row["scholar"], row[field], number(row[field]), colour)
        for row in rows[:_PAIRS]
        for field, colour in (("opened_by_before", charts.PALE), ("opened_by", charts.BLUE))
    ]
    return Card(
        "rising_scholars",
        f"{rows[0]['scholar']} is rising, opened by {people(rows[0]['opened_by'])} in {now}"
        f" and by {people(rows[0]['opened_by_before'])} in {then}",
        "The scholars who gained most people between the last two whole months.",
        charts.bars(bars, {charts.PALE: then, charts.BLUE: now}),
        rows,
    )


def _journeys(rows: list[Row]) -> Card:
    meaning = "To stop is to archive an unfinished journey, or leave it alone for over 30 days."
    if not rows:
        return Card("journeys", f"No journey has {FEWEST_PEOPLE} people who stopped", meaning)
    bars = [
        Bar(
            f"{row['journey']} ({row['stopped']:,})",
            row["median_step"] / row["steps"],
            f"{row['median_step']:,} of {row['steps']:,}",
        )
        for row in rows[:_LEADERS]
    ]
    most = rows[0]
    return Card(
        "journeys",
        f"{most['journey']} lost {most['stopped']:,} of the {most['started']:,} people who began"
        f" it, half or more of them by step {most['median_step']:,}",
        f"The median step at which people stopped, with their number in brackets. {meaning}",
        charts.bars(bars),
        rows,
    )
