"""What the page says: a card for each finding, under a headline that is worded from its numbers."""

from amicus.report.cards import health, profiles, study, trend, use
from amicus.report.cards.card import Card
from amicus.report.figures import Figures

_PARTS = {
    "Use": use.cards,
    "Profiles": profiles.cards,
    "Study": study.cards,
    "Health": health.cards,
    "Trend": trend.cards,
}


def parts(figures: Figures) -> dict[str, list[Card]]:
    """The page's parts, by title. A part with nothing to say is left out."""
    return {title: found for title, cards in _PARTS.items() if (found := list(cards(figures)))}
