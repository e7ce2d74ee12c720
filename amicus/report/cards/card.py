"""One finding on the page."""

from collections.abc import Sequence
from dataclasses import dataclass

from amicus.report.figures import Row


@dataclass(frozen=True)
class Card:
    query: str  # In sql/report/.
    headline: str
    caption: str = ""
    svg: str = ""
    rows: Sequence[Row] = ()  # The numbers: behind a link under a chart, and shown without one.
