"""The distributions, and one row of signals per user."""

import polars as pl

from amicus.engine.columns import DECLARED


def profile_signals(
    user_files: pl.DataFrame,
    book_counts: pl.DataFrame,
    scholar_counts: pl.DataFrame,
    journey_status: pl.DataFrame,
    recent_chapters: pl.DataFrame,
    current_focus: pl.DataFrame,
) -> pl.DataFrame:
    """One row per user: the nine signals, and `changes_at`, when the clock next moves them."""
    reading = (
        book_counts.lazy()
        .group_by("user_key")
        .agg(
            total_chapters_read=pl.sum("chapters_read"),
            last_30_day_chapters=pl.sum("recently_read"),
            reading_changes_at=pl.min("changes_at"),
        )
    )
    journeys = journey_status.lazy()
    parts = (
        reading,
        _listed(
            scholar_counts.lazy().filter("is_top"),
            top_scholars_opened=pl.struct("scholar_id", "open_count"),
        ),
        _distribution(scholar_counts, "tradition", weight="open_count"),
        _distribution(book_counts, "genre", weight="chapters_read"),
        _listed(journeys.filter(status="completed"), completed_journeys=pl.col("title")),
        journeys.filter(status="active").select("user_key", active_journey="title"),
        _listed(
            recent_chapters.lazy(),
            recent_chapters=pl.struct("book_id", "chapter_num", "last_visit"),
        ),
        current_focus.lazy().select(
            "user_key",
            current_focus=pl.struct("book_id", "chapters_in_range", "days_in_range"),
            focus_changes_at="changes_at",
        ),
    )
    users = user_files.lazy().select("user_key")
    for part in parts:
        users = users.join(part, on="user_key", how="left", maintain_order="left")
    users = users.with_columns(
        pl.col("total_chapters_read", "last_30_day_chapters").fill_null(0),
        pl.selectors.list().fill_null([]),
        changes_at=pl.min_horizontal("reading_changes_at", "focus_changes_at"),
    )
    return users.select(DECLARED["profile_signals"].names()).collect(engine="in-memory")


def _distribution(counts: pl.DataFrame, category: str, *, weight: str) -> pl.LazyFrame:
    """Each user's share per category, among the rows that have one. Not rounded."""
    own = pl.col(weight)
    # Polars divides by a constant, as one user's total is, by multiplying with its reciprocal.
    # That moves the last digit, and so the hash. Adding the row's own count back makes a column.
    total = own + (own.sum().over("user_key") - own)
    shares = (
        counts.lazy()
        .drop_nulls(category)
        .group_by("user_key", name=category)
        .agg(own.sum())
        .with_columns(share=own / total)
        .sort("user_key", "name")
    )
    return _listed(shares, **{f"{category}_distribution": pl.struct("name", "share")})


def _listed(rows: pl.LazyFrame, **lists: pl.Expr) -> pl.LazyFrame:
    """One list per user, in the order of the rows."""
    return rows.group_by("user_key", maintain_order=True).agg(**lists)
