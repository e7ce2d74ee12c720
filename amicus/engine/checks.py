"""Claims that must hold before anything is written back. Only a fault of ours can break one.

Each is a function that gives the rows which break it, and its docstring is the claim. After the
rules, its parameters name the tables that it reads. It is about the first of them.
"""

from collections.abc import Callable, Collection
from inspect import signature
from typing import Literal

import polars as pl

from amicus.engine.columns import good_rows
from amicus.errors import AmicusError
from amicus.profile.rules import Rules

Invariant = Callable[..., pl.LazyFrame]
Scan = Callable[[str], pl.LazyFrame]  # Gives a table by its name.
Engine = Literal["auto", "in-memory"]  # Polars'. The second starts sooner, for one person's rows.

_ROUNDING = 1e-9


def shares_sum_to_one(rules: Rules, profile_signals: pl.LazyFrame) -> pl.LazyFrame:
    """Each genre and tradition distribution is empty or sums to 1."""
    lists = pl.col("genre_distribution", "tradition_distribution")
    total = lists.list.eval(pl.element().struct.field("share")).list.sum()
    is_off = (lists.list.len() > 0) & ~((total - 1).abs() <= _ROUNDING)
    return profile_signals.filter(pl.any_horizontal(is_off))


def prose_is_within_budget(rules: Rules, profiles: pl.LazyFrame) -> pl.LazyFrame:
    """Each profile is one line of at most {rules.max_tokens} tokens, with no angle bracket."""
    is_long = pl.col("token_count") > rules.max_tokens
    return profiles.filter(is_long | pl.col("profile_prose").str.contains(r"[\r\n<>]"))


def profile_keys_are_unique(rules: Rules, profiles: pl.LazyFrame) -> pl.LazyFrame:
    """Each user has one profile."""
    return profiles.filter(pl.col("user_key").is_duplicated())


def monthly_totals_equal_daily_counters(
    rules: Rules, monthly_usage: pl.LazyFrame, stg_usage_days: pl.LazyFrame
) -> pl.LazyFrame:
    """Each month's queries are the sum of its daily counters."""
    month = pl.col("usage_day").dt.truncate("1mo")
    daily = stg_usage_days.group_by("user_key", month=month).agg(n=pl.sum("query_count"))
    daily = daily.with_columns(pl.col("month").dt.strftime("%Y-%m"))
    both = monthly_usage.join(daily, on=["user_key", "month"], how="full", coalesce=True)
    return both.filter(pl.col("query_count").ne_missing(pl.col("n").fill_null(0)))


def month_keys_are_unique(rules: Rules, monthly_usage: pl.LazyFrame) -> pl.LazyFrame:
    """Each user has at most one row a month."""
    return monthly_usage.filter(pl.struct("user_key", "month").is_duplicated())


INVARIANTS: tuple[Invariant, ...] = (
    shares_sum_to_one,
    prose_is_within_budget,
    profile_keys_are_unique,
    monthly_totals_equal_daily_counters,
    month_keys_are_unique,
)


def inputs(invariant: Invariant) -> list[str]:
    return list(signature(invariant).parameters)[1:]


def violations(
    invariant: Invariant, scan: Scan, rules: Rules, engine: Engine = "auto"
) -> list[str]:
    """List the users whose rows break it."""
    found = invariant(rules, *(good_rows(scan(name)) for name in inputs(invariant)))
    users = found.select(pl.col("user_key").unique().sort())
    return users.collect(engine=engine).to_series().to_list()


def enforce(names: Collection[str], scan: Scan, rules: Rules, engine: Engine = "auto") -> None:
    """Make each check that reads only these tables, which must be current."""
    for check in INVARIANTS:
        if set(inputs(check)) <= set(names) and (users := violations(check, scan, rules, engine)):
            raise AmicusError(f"write-back stopped: {users[0]} fails the check {check.__name__}")
