"""`fleet_totals`: a row for each day that had a run. It is the one table that cannot be rebuilt.

Its rows outlast people's opting out, so they hold only what the report may show.
"""

from datetime import datetime

import polars as pl

from amicus.report import privacy, queries
from amicus.report.queries import FileCounts, Tables

NAME = "fleet_totals"
INPUTS = ("profiles", "rejected_rows", "stg_chapters", "stg_usage_days")

_COUNTS = (
    *("users", "opted_out", "failed", "deferred", "profiles", "thin", "shortened"),
    *("median_tokens", "askers_30_days", "queries_30_days", "rows_left_out", "active_30_days"),
    *("previous_month_askers", "previous_month_queries"),
)
SCHEMA = pl.Schema(
    {"run_day": pl.Date(), "is_live": pl.Boolean()}
    | dict.fromkeys(_COUNTS, pl.Int64())
    | {"previous_month_is_whole": pl.Boolean()}
)


def row_of(tables: Tables, files: FileCounts, as_of: datetime, *, is_live: bool) -> pl.DataFrame:
    """One run's totals. The run `is_live` unless it was asked to look at another day."""
    row = queries.run("totals", queries.totals_inputs(tables, files, as_of), as_of)
    return (
        privacy.totals(row)
        .with_columns(
            run_day=as_of.date(), is_live=is_live, previous_month_is_whole=not files.failed
        )
        .select(SCHEMA.names())
    )


def with_row(days: pl.DataFrame, row: pl.DataFrame) -> pl.DataFrame:
    """Add a run's row in place of that day's earlier one, but keep a live row over any other.

    The previous month's figures stay as the day's first run without a failed file took them, since
    they may have closed that month.
    """
    previous_month = pl.col("^previous_month_.*$")
    first_whole = pl.col("previous_month_is_whole").fill_null(False).arg_true().first()
    return (
        pl.concat([upgraded(days), row], how="diagonal_relaxed")
        .with_columns(
            previous_month.get(first_whole.fill_null(pl.len() - 1)).over("run_day", "is_live")
        )
        .sort("run_day", "is_live", maintain_order=True)
        .unique("run_day", keep="last", maintain_order=True)
    )


def upgraded(days: pl.DataFrame) -> pl.DataFrame:
    """Rows that another release stored, with null in the columns that it lacked."""
    return pl.concat([SCHEMA.to_frame(), days], how="diagonal_relaxed")
