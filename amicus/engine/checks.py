"""Claims that must hold before anything is written back. Each finds the rows that break it."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from amicus.engine.tables import Tables
from amicus.errors import AmicusError
from amicus.profile import rules
from amicus.userfile.request import Request

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Check:
    name: str
    table: str
    claim: str
    guards_profile: bool  # Else it guards the monthly rows.
    offenders: Callable[[Tables], pl.DataFrame]

    def violations(self, tables: Tables) -> int:
        if self.name not in tables.violations:
            tables.violations[self.name] = self.offenders(tables).height
        return tables.violations[self.name]


def enforce(tables: Tables, request: Request) -> None:
    """Every way to a write-back passes here, with Dagster or without."""
    for check in CHECKS:
        applies = request.profile if check.guards_profile else request.months
        if applies and (count := check.violations(tables)):
            raise AmicusError(f"write-back stopped: {count} rows break the check {check.name}")


def _shares_off_one(tables: Tables) -> pl.DataFrame:
    lists = pl.col("genre_distribution", "tradition_distribution")
    total = lists.list.eval(pl.element().struct.field("share")).list.sum()
    is_off = (lists.list.len() > 0) & ~((total - 1).abs() <= _ROUNDING)
    return tables["profile_signals"].filter(pl.any_horizontal(is_off))


def _prose_over_budget(tables: Tables) -> pl.DataFrame:
    is_long = pl.col("token_count") > rules.MAX_TOKENS
    return tables["profiles"].filter(is_long | pl.col("profile_prose").str.contains(r"[\r\n]"))


def _totals_off_counters(tables: Tables) -> pl.DataFrame:
    month = pl.col("usage_day").dt.strftime("%Y-%m")
    daily = tables["stg_usage_days"].group_by("user_key", month=month).agg(n=pl.sum("query_count"))
    both = tables["monthly_usage"].join(daily, on=["user_key", "month"], how="full")
    return both.filter(pl.col("query_count").ne_missing(pl.col("n").fill_null(0)))


def _repeated(table: str, *key: str) -> Callable[[Tables], pl.DataFrame]:
    return lambda tables: tables[table].filter(pl.struct(key).is_duplicated())


CHECKS = (
    Check(
        "shares_sum_to_one",
        "profile_signals",
        "Each genre and tradition distribution is empty or sums to 1.",
        True,
        _shares_off_one,
    ),
    Check(
        "prose_is_within_budget",
        "profiles",
        f"Each profile is one line of at most {rules.MAX_TOKENS} tokens.",
        True,
        _prose_over_budget,
    ),
    Check(
        "profile_keys_are_unique",
        "profiles",
        "Each user has one profile.",
        True,
        _repeated("profiles", "user_key"),
    ),
    Check(
        "monthly_totals_equal_daily_counters",
        "monthly_usage",
        "Each month's queries are the sum of its daily counters.",
        False,
        _totals_off_counters,
    ),
    Check(
        "month_keys_are_unique",
        "monthly_usage",
        "Each user has at most one row a month.",
        False,
        _repeated("monthly_usage", "user_key", "month"),
    ),
)
