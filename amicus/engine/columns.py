"""The columns that a table must have. The analysts' stay the same from release to release."""

from datetime import date
from typing import Any, TypeVar

import polars as pl

from amicus.errors import AmicusError
from amicus.profile.draft import Draft
from amicus.profile.signals import ChapterVisit, Focus, ScholarOpens
from amicus.userfile.targets import MONTHS

_Frame = TypeVar("_Frame", pl.DataFrame, pl.LazyFrame)

_TIME = pl.Datetime("us")  # In UTC.
_SHARES = pl.List(pl.Struct({"name": pl.String, "share": pl.Float64}))


def _by_user(**columns: Any) -> pl.Schema:
    return pl.Schema({"user_key": str} | columns)


DECLARED = {
    "user_files": _by_user(
        app_compat=bool, hidden=list[str], shown=list[str], missing_tables=list[str]
    ),
    "profile_signals": _by_user(
        total_chapters_read=int,
        last_30_day_chapters=int,
        top_scholars_opened=pl.List(pl.Struct(ScholarOpens.__annotations__)),
        tradition_distribution=_SHARES,
        genre_distribution=_SHARES,
        completed_journeys=list[str],
        active_journey=str,
        recent_chapters=pl.List(pl.Struct(ChapterVisit.__annotations__)),
        current_focus=pl.Struct(Focus.__annotations__),
        changes_at=int,
    ),
    "profiles": _by_user(**Draft.__annotations__),
    "monthly_usage": _by_user(**dict.fromkeys(MONTHS.columns, int) | {"month": str}),
    "study_activity_monthly": _by_user(
        month=str, chapters_last_visited=int, notes=int, bookmarks=int, highlights=int
    ),
    "usage_daily": _by_user(day=date, query_count=int),
    "scholar_opens_monthly": _by_user(month=str, scholar_id=str, opens=int),
    "plan_status": _by_user(
        plan_id=str,
        plan_type=str,
        source_id=str,
        title=str,
        steps=int,
        steps_done=int,
        next_step=int,
        next_book_id=str,
        next_chapter_num=int,
        is_archived=bool,
        started_at=_TIME,
        last_activity_at=_TIME,
        completed_at=_TIME,
    ),
    "user_months": _by_user(
        month=str,
        first_month=str,
        months_since_first=int,
        is_active=bool,
        chapters_last_visited=int,
        notes=int,
        bookmarks=int,
        highlights=int,
        scholar_opens=int,
        steps_done=int,
        query_count=int,
        user_messages=int,
    ),
    "chat_topics": _by_user(kind=str, topic_id=str, mentions=int),
    "unknown_ids": _by_user(kind=str, unknown_id=str),
    "rejected_rows": _by_user(source_table=str, row_key=str, reason=str),
}


def require_declared(name: str, found: pl.Schema) -> None:
    """Refuse a table whose columns are not the ones that its readers were promised."""
    if name in DECLARED and found != DECLARED[name]:
        raise AmicusError(f"the table {name} has the columns {found}, not {DECLARED[name]}")


def good_rows(frame: _Frame) -> _Frame:
    """Leave out the rows that a staging query has marked in its `bad_row` column."""
    if not isinstance(frame.collect_schema().get("bad_row"), pl.Struct):
        return frame
    if isinstance(frame, pl.DataFrame) and frame["bad_row"].null_count() == frame.height:
        # The usual case. A filter and a drop would each wait for Polars' thread pool.
        return pl.DataFrame([column for column in frame if column.name != "bad_row"])
    return frame.filter(pl.col("bad_row").is_null()).drop("bad_row")
