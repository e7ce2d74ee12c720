"""Cards on the profiles: which sections they have, and how long they are."""

from collections.abc import Iterator

from amicus.report import charts
from amicus.report.cards.card import Card
from amicus.report.cards.words import leads, number, share
from amicus.report.charts import Bar
from amicus.report.figures import Figures, Row


def cards(figures: Figures) -> Iterator[Card]:
    if figures.sections:
        yield _sections(figures.sections, figures.totals["profiles"])
        yield _tokens(figures.tokens, figures.totals)


def _sections(rows: list[Row], profiles: int) -> Card:
    headline = "Few profiles, if any, say more than their baseline"
    if ranked := sorted((row for row in rows[1:] if row["profiles"]), key=lambda r: -r["profiles"]):
        headline = f"After the baseline, {leads(ranked, 'section', 'profiles')} among sections,"
        headline += f" in {share(ranked[0]['profiles'], profiles)} of profiles"
    bars = [
        Bar(
            row["section"].capitalize() + " (optional)" * row["is_optional"],
            row["profiles"],
            share(row["profiles"], profiles),
        )
        for row in rows
    ]
    caption = f"Share of the {profiles:,} profiles with each section."
    return Card("sections", headline, caption, charts.bars(bars), rows)


def _tokens(rows: list[Row], totals: Row) -> Card:
    bars = [
        Bar(f"{row['from_tokens']} to {row['to_tokens']}", row["profiles"], number(row["profiles"]))
        for row in rows
    ]
    return Card(
        "tokens",
        f"The median profile has {totals['median_tokens']:,} tokens,"
        f" and the longest {totals['most_tokens']:,}",
        "Profiles by length in tokens, which each AI query pays for. Shortened to fit the"
        f" budget: {number(totals['shortened'])}.",
        charts.bars(bars),
        rows,
    )
