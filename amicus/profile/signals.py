"""The nine signals: their shape, and what follows directly from them."""

from typing import Any, cast

from typing_extensions import TypedDict  # pydantic refuses typing's on Python 3.11.

from amicus.profile.rules import THIN_BELOW_CHAPTERS, Rules

Rows = list[dict[str, Any]]  # One person's, of one table.
# By section: the rows of its own query. They are outside every hash.
ExtraSignals = dict[str, Rows]


class ScholarOpens(TypedDict):
    scholar_id: str
    open_count: int


class ChapterVisit(TypedDict):
    book_id: str
    chapter_num: int
    last_visit: str


class Focus(TypedDict):
    book_id: str
    chapters_in_range: int
    days_in_range: int


class Signals(TypedDict):
    """Exactly the app's keys. It reads the stored JSON."""

    total_chapters_read: int
    last_30_day_chapters: int
    top_scholars_opened: list[ScholarOpens]
    tradition_distribution: dict[str, float]
    genre_distribution: dict[str, float]
    completed_journeys: list[str]
    active_journey: str | None
    recent_chapters: list[ChapterVisit]
    current_focus: Focus | None


NO_SIGNALS: Signals = {
    "total_chapters_read": 0,
    "last_30_day_chapters": 0,
    "top_scholars_opened": [],
    "tradition_distribution": {},
    "genre_distribution": {},
    "completed_journeys": [],
    "active_journey": None,
    "recent_chapters": [],
    "current_focus": None,
}


def from_row(row: dict[str, Any]) -> Signals:
    """A table holds each distribution as a list of names and shares."""
    signals = {key: row[key] for key in NO_SIGNALS}
    for key in ("tradition_distribution", "genre_distribution"):
        signals[key] = {entry["name"]: entry["share"] for entry in signals[key]}
    return cast(Signals, signals)


def emptied(signals: Signals, keys: frozenset[str]) -> Signals:
    return cast(Signals, {**signals, **{k: v for k, v in NO_SIGNALS.items() if k in keys}})


def ranked(shares: dict[str, float]) -> list[tuple[str, float]]:
    """Largest first; ties go to the first name."""
    return sorted(shares.items(), key=lambda item: (-item[1], item[0]))


def deep_scholars(signals: Signals, rules: Rules) -> list[str]:
    top = signals["top_scholars_opened"]
    return [entry["scholar_id"] for entry in top if entry["open_count"] >= rules.deep_opens]


def leading_traditions(tradition_counts: Rows, rules: Rules) -> Rows:
    """The rows whose share is large enough to tell of, and rests on enough opens."""
    total = sum(row["opens"] for row in tradition_counts)
    return [
        row
        for row in tradition_counts
        if row["opens"] >= rules.tradition_opens and row["opens"] / total > rules.tradition_share
    ]


def has_journey(signals: Signals) -> bool:
    return bool(signals["completed_journeys"]) or signals["active_journey"] is not None


def is_thin(signals: Signals, rules: Rules) -> bool:
    """Whether there is too little history to describe.

    With no chapter there always is: the app's Clear Reading History leaves opens and journeys.
    """
    return not signals["total_chapters_read"] or (
        signals["total_chapters_read"] < THIN_BELOW_CHAPTERS
        and signals["current_focus"] is None
        and not deep_scholars(signals, rules)
        and not has_journey(signals)
    )
