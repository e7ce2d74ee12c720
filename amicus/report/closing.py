"""Closed months. A month's closed figure is the highest total counted since it ended.

Each is kept in `fleet_totals`, in the list `closed_months` of the day whose run counted it. So one
file holds all that cannot be rebuilt, and is replaced in one step.
"""

from datetime import date, timedelta

import polars as pl

from amicus.report import privacy
from amicus.report.queries import Tables

COLUMN = "closed_months"
FIGURE = pl.Struct({"month": pl.String, "askers": pl.Int64, "queries": pl.Int64})


def previous_month(day: date) -> str:
    return f"{day.replace(day=1) - timedelta(days=1):%Y-%m}"


def live(tables: Tables, months: list[str], day: date) -> pl.DataFrame:
    """Count these months, and any other that ended before `day` and has a figure to show."""
    asked = (
        tables["monthly_usage"]
        .filter(pl.col("query_count") > 0, pl.col("month") <= previous_month(day))
        .group_by("month")
        .agg(askers=pl.len().cast(pl.Int64), queries=pl.sum("query_count"))
        .collect()
    )
    wanted = pl.DataFrame({"month": months}, {"month": pl.String}).unique()
    rows = asked.join(wanted, on="month", how="full", coalesce=True).fill_null(0)
    return (
        privacy.withheld(rows, "askers", along_with=("queries",))
        .filter(pl.col("month").is_in(months) | pl.col("queries").is_not_null())
        .with_columns(closed_on=day)
    )


def highest(*counts: pl.DataFrame) -> pl.DataFrame:
    """Keep each month's highest count, and the first of equal ones."""
    # A withheld count is more than none, and gives way to any that can be shown.
    height = pl.col("queries").cast(pl.Float64).fill_null(0.5)
    return (
        pl.concat(counts)
        .sort("month", -height, maintain_order=True)
        .unique("month", keep="first", maintain_order=True)
    )


def read(days: pl.DataFrame, today: date) -> pl.DataFrame:
    """The closed months in `fleet_totals`: `month`, `askers`, `queries` and `closed_on`."""
    stored = (
        days.filter(pl.col(COLUMN).list.len() > 0)
        .select(COLUMN, closed_on="run_day")
        .explode(COLUMN)
        .unnest(COLUMN)
    )
    released = days.filter(pl.col(COLUMN).is_null(), pl.col("run_day") <= today)
    return highest(stored, _of_format_5(released))


def write(days: pl.DataFrame, closed: pl.DataFrame) -> pl.DataFrame:
    """Make these the closed months in `fleet_totals`. It has a row for each one's day."""
    figures = pl.struct(field.name for field in FIGURE.fields).sort_by("month").alias(COLUMN)
    by_day = closed.group_by(run_day="closed_on").agg(figures)
    return (
        days.drop(COLUMN)
        .join(by_day, on="run_day", how="left", maintain_order="left")
        .with_columns(pl.col(COLUMN).fill_null([]))
    )


def _of_format_5(days: pl.DataFrame) -> pl.DataFrame:
    """The counts in rows that have only the `previous_month_` columns.

    Those are each live run's, and the one that was taken as closing the month: the first in which
    no file failed, from a run that was dated by hand only if no live one would do.
    """
    is_whole = pl.col("previous_month_is_whole")
    is_first_whole = is_whole & (is_whole.cum_sum().over("month") == 1)
    return (
        days.filter(is_whole.is_not_null())
        .with_columns(month=pl.col("run_day").dt.offset_by("-1mo").dt.strftime("%Y-%m"))
        .sort(~pl.col("is_live"), "run_day")
        .filter(pl.col("is_live") | is_first_whole)
        .sort(~is_first_whole, maintain_order=True)
        .select(
            "month",
            askers="previous_month_askers",
            queries="previous_month_queries",
            closed_on="run_day",
        )
    )
