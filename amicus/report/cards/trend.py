"""Cards on how the fleet has changed, from the daily totals."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta

from amicus.report import charts
from amicus.report.cards.card import Card
from amicus.report.cards.words import day_name
from amicus.report.figures import Figures, Row

_DAYS_SHOWN = 366
_SIZE = {
    "users": (charts.BLUE, "Users"),
    "active_30_days": (charts.PALE, "Active in 30 days"),
    "askers_30_days": (charts.OCHRE, "Asked in 30 days"),
}
_GAPS = {
    "thin": (charts.BLUE, "Thin profiles"),
    "opted_out": (charts.OCHRE, "Opted out"),
    "failed": (charts.RED, "Failed files"),
}


def cards(figures: Figures) -> Iterator[Card]:
    rows = figures.trend[-_DAYS_SHOWN:]
    if len(rows) < 2:
        caption = "Each day that has a run adds a point. A run dated to another day adds none."
        yield Card("trend", "A trend needs runs on two days", caption)
        return
    last = rows[-1]
    week_ago = str(date.fromisoformat(last["run_day"]) - timedelta(days=7))
    before = next((row for row in reversed(rows) if row["run_day"] <= week_ago), rows[0])
    for series in (_SIZE, _GAPS):
        caption, chart = "At the last run of each day that had one.", charts.daily(rows, series)
        yield Card("trend", _change(before, last, series), caption, chart, rows[::-1])


def _change(before: Row, last: Row, series: Mapping[str, tuple[str, str]]) -> str:
    """How the first series that is not withheld has moved."""
    field = next(field for field in series if None not in (before[field], last[field]))
    (_, name), old, new = series[field], before[field], last[field]
    moved = f"{'rose' if new > old else 'fell'} from {old:,} to" if old != new else "held at"
    return f"{name} {moved} {new:,} since {day_name(date.fromisoformat(before['run_day']))}"
