"""The columns of the analysts' tables. They stay the same from release to release."""

import polars as pl

from amicus.engine.storage import BAD_ROWS
from amicus.errors import AmicusError

_TEXT, _COUNT, _FLAG = pl.String(), pl.Int64(), pl.Boolean()
_NAMES, _SHARES = pl.List(_TEXT), pl.List(pl.Struct({"name": _TEXT, "share": pl.Float64}))


def _by_user(*counts: str, **columns: pl.DataType) -> pl.Schema:
    return pl.Schema({"user_key": _TEXT} | columns | dict.fromkeys(counts, _COUNT))


DECLARED = {
    "profile_signals": _by_user(
        "changes_at",
        total_chapters_read=_COUNT,
        last_30_day_chapters=_COUNT,
        top_scholars_opened=pl.List(pl.Struct({"scholar_id": _TEXT, "open_count": _COUNT})),
        tradition_distribution=_SHARES,
        genre_distribution=_SHARES,
        completed_journeys=_NAMES,
        active_journey=_TEXT,
        recent_chapters=pl.List(
            pl.Struct({"book_id": _TEXT, "chapter_num": _COUNT, "last_visit": _TEXT})
        ),
        current_focus=pl.Struct(
            {"book_id": _TEXT, "chapters_in_range": _COUNT, "days_in_range": _COUNT}
        ),
    ),
    "profiles": _by_user(
        "changes_at",
        profile_prose=_TEXT,
        token_count=_COUNT,
        is_thin=_FLAG,
        is_shortened=_FLAG,
        sections=_NAMES,
        preferred_scholars=_NAMES,
        preferred_traditions=_NAMES,
        raw_signals_hash=_TEXT,
        raw_signals_json=_TEXT,
        extra_signals_json=_TEXT,
        spans_json=_TEXT,
        sources=_NAMES,
    ),
    "monthly_usage": _by_user(
        *("query_count", "active_days", "peak_day_queries"),
        *("user_messages", "assistant_messages", "threads_started"),
        month=_TEXT,
    ),
    "study_activity_monthly": _by_user(
        "chapters_last_visited", "notes", "bookmarks", "highlights", month=_TEXT
    ),
    "chat_topics": _by_user("mentions", kind=_TEXT, topic_id=_TEXT),
    "unknown_ids": _by_user(kind=_TEXT, unknown_id=_TEXT),
    "rejected_rows": BAD_ROWS,
}


def require_declared(name: str, found: pl.Schema) -> None:
    """Refuse a table whose columns are not the ones that its readers were promised."""
    if name in DECLARED and found != DECLARED[name]:
        raise AmicusError(f"the table {name} has the columns {found}, not {DECLARED[name]}")
