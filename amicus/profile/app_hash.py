"""The hash that the shipped app computes. It mirrors the app, whatever our own signals become."""

from typing import Any

from amicus.profile.canonical import canonical, hash_of
from amicus.profile.signals import Signals


def app_hash(row: dict[str, Any]) -> str:
    """`row` is the person's row of sql/signals/app_signals.sql."""
    signals: Signals = {
        "total_chapters_read": row["total_chapters_read"],
        "last_30_day_chapters": row["last_30_day_chapters"],
        "genre_distribution": {genre["name"]: genre["share"] for genre in row["genres"] or ()},
        "recent_chapters": row["recent_chapters"] or [],
        "current_focus": row["current_focus"],
        # The app looks for these four in tables that it never creates.
        "top_scholars_opened": [],
        "tradition_distribution": {},
        "completed_journeys": [],
        "active_journey": None,
    }
    return hash_of(canonical(signals))
