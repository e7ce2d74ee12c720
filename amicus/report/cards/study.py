"""Cards on what people study: books, genres and scholars."""

from collections.abc import Iterator

from amicus.report import charts
from amicus.report.cards.card import Card
from amicus.report.cards.words import counted, leads, number, share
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
