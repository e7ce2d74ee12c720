"""`fleet_totals`: a row for each day that had a run. It is the one table that cannot be rebuilt.

Its rows outlast people's opting out, so they hold only what the report may show.
"""

from datetime import date, datetime

import polars as pl

from amicus.errors import InvalidInputError
from amicus.report import closing, privacy, queries
from amicus.report.queries import FileCounts, Tables

NAME = "fleet_totals"
INPUTS = ("monthly_usage", "profiles", "rejected_rows", "stg_chapters", "stg_usage_days")

_COUNTS = (
    *("users", "opted_out", "failed", "deferred", "profiles", "thin", "shortened"),
    *("median_tokens", "askers_30_days", "queries_30_days", "rows_left_out", "active_30_days"),
    *("previous_month_askers", "previous_month_queries"),
)
SCHEMA = pl.Schema(
    {"run_day": pl.Date(), "is_live": pl.Boolean()}
    | dict.fromkeys(_COUNTS, pl.Int64())
    | {"previous_month_is_whole": pl.Boolean(), closing.COLUMN: pl.List(closing.FIGURE)}
)


def with_run(
    days: pl.DataFrame, tables: Tables, files: FileCounts, as_of: datetime, today: date
) -> pl.DataFrame:
    """Add the totals of a run that began `today`, by the real clock.

    Its row replaces that day's earlier one, but a live row stays over one that was dated by hand.
    """
    days, day = upgraded(days), as_of.date()
    closed, last_month = closing.read(days, today), closing.previous_month(day)
    ended = [month for month in closed["month"] if month < last_month]
    months = closing.live(tables, [*ended, last_month], day)
    last = months.row(by_predicate=pl.col("month") == last_month, named=True)
    row = queries.run("totals", queries.totals_inputs(tables, files, as_of), as_of).with_columns(
        previous_month_askers=pl.lit(last["askers"], pl.Int64),
        previous_month_queries=pl.lit(last["queries"], pl.Int64),
    )
    row = privacy.totals(row).with_columns(
        run_day=day, is_live=day == today, previous_month_is_whole=not files.failed
    )
    if day <= today and row["profiles"].item() >= privacy.FEWEST_PEOPLE:
        closed = closing.highest(closed, months)
    days = (
        pl.concat([days, row.select(SCHEMA.keys() & row.columns)], how="diagonal_relaxed")
        .sort("run_day", "is_live", maintain_order=True)
        .unique("run_day", keep="last", maintain_order=True)
    )
    return closing.write(days, closed)


def recounted(
    days: pl.DataFrame, tables: Tables, month: str, day: date, today: date
) -> pl.DataFrame:
    """Close a month anew, at its total in the tables that the run of `day` left."""
    days = upgraded(days)
    if month > closing.previous_month(min(day, today)):
        raise InvalidInputError(f"{month} had not ended at the last run, so it is not closed")
    if day > today or day not in days["run_day"]:
        raise InvalidInputError(
            "the last run stored no totals: it was partial, failed, or a preview for another time;"
            " run `amicus run` without --as-of first"
        )
    count = closing.live(tables, [month], day).filter(month=month)
    if tables["profiles"].select(pl.len()).collect().item() < privacy.FEWEST_PEOPLE:
        count = count.clear()
    others = closing.read(days, today).filter(pl.col("month") != month)
    return closing.write(days, pl.concat([others, count]))


def upgraded(days: pl.DataFrame) -> pl.DataFrame:
    """Rows that another release stored, with null in the columns that it lacked."""
    return pl.concat([SCHEMA.to_frame(), days], how="diagonal_relaxed")
