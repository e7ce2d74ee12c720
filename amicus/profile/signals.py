"""The nine signals: their shape, their hash, and what follows directly from them."""

import hashlib
from typing import TypedDict, cast

import rfc8785

from amicus.profile import rules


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
    """Exactly the app's keys, so that our hash can equal its own."""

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

# The shipped app looks for these in tables that it never creates.
UNSEEN_BY_THE_APP = frozenset(
    {"top_scholars_opened", "tradition_distribution", "completed_journeys", "active_journey"}
)


def canonical(signals: Signals) -> str:
    return rfc8785.dumps(cast("dict[str, str]", signals)).decode()


def hash_of(canonical_json: str) -> str:
    return hashlib.sha256(canonical_json.encode()).hexdigest()


def emptied(signals: Signals, keys: frozenset[str]) -> Signals:
    return cast(Signals, {**signals, **{k: v for k, v in NO_SIGNALS.items() if k in keys}})


def ranked(shares: dict[str, float]) -> list[tuple[str, float]]:
    """Largest first; ties go to the first name."""
    return sorted(shares.items(), key=lambda item: (-item[1], item[0]))


def deep_scholars(signals: Signals) -> tuple[str, ...]:
    top = signals["top_scholars_opened"]
    return tuple(entry["scholar_id"] for entry in top if entry["open_count"] >= rules.DEEP_OPENS)


def leading_traditions(signals: Signals) -> tuple[str, ...]:
    shares = ranked(signals["tradition_distribution"])
    return tuple(name for name, share in shares if share > rules.TRADITION_SHARE)


def has_journey(signals: Signals) -> bool:
    return bool(signals["completed_journeys"]) or signals["active_journey"] is not None


def is_thin(signals: Signals) -> bool:
    return (
        signals["total_chapters_read"] < rules.THIN_BELOW_CHAPTERS
        and signals["current_focus"] is None
        and not deep_scholars(signals)
        and not has_journey(signals)
    )
