"""Running a query of `sql/report/`, and the inputs that the totals and the report share."""

from collections.abc import Mapping
from datetime import datetime, time, timedelta
from typing import NamedTuple

import polars as pl

from amicus import sql
from amicus.engine import duck

Tables = Mapping[str, pl.LazyFrame]

_ACTIVE_DAYS = 30


class FileCounts(NamedTuple):
    """How many users the last run found, and what became of their files."""

    users: int
    opted_out: int
    failed: int
    deferred: int


def run(name: str, inputs: Tables, as_of: datetime) -> pl.DataFrame:
    """Load those `inputs` that the query reads, and run it."""
    query = sql.read(f"report/{name}")
    loaded = {
        table: inputs[table].collect(engine="streaming") for table in duck.lineage(query).tables
    }
    return duck.run(query, loaded, {"as_of": as_of.replace(tzinfo=None)})


def totals_inputs(tables: Tables, files: FileCounts, as_of: datetime) -> Tables:
    """What `totals.sql` reads. Every run loads these, so each has few columns and rows."""
    today = datetime.combine(as_of, time.min)
    first_day = today - timedelta(days=_ACTIVE_DAYS - 1)
    this_month = today.replace(day=1)
    day, days = pl.col("usage_day"), asked_days(tables, as_of)

    def asked(when: pl.Expr) -> pl.LazyFrame:
        return days.filter(when).group_by("user_key").agg(pl.sum("query_count"))

    is_recent = pl.col("visited_at").is_between(first_day, today + timedelta(days=1), "left")
    return {
        "last_run": pl.LazyFrame([files._asdict()]),
        "profiles": tables["profiles"].select("is_thin", "is_shortened", "token_count"),
        "rejected_rows": tables["rejected_rows"].select("user_key", "source_table", "reason"),
        "read_30_days": tables["stg_chapters"].filter(is_recent).select("user_key").unique(),
        "asked_30_days": asked(day >= first_day),
        "asked_in_gap": asked((day >= first_day) != (day >= this_month)),
    }


def asked_days(tables: Tables, as_of: datetime) -> pl.LazyFrame:
    """The days with queries, up to that of `as_of`. Every figure about asking starts from these."""
    return tables["stg_usage_days"].filter(
        pl.col("query_count") > 0, pl.col("usage_day") <= as_of.replace(tzinfo=None)
    )
