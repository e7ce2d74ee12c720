"""Claims that must hold before anything is written back. Only a fault of ours can break one."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import polars as pl

from amicus.engine.runner import Tables
from amicus.engine.storage import Storage, good_rows
from amicus.errors import AmicusError
from amicus.profile.rules import Rules

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Invariant:
    name: str
    tables: tuple[str, ...]  # It is about the first, and reads them all.
    claim: str  # `{rules.NAME}` stands for a threshold.
    offenders: Callable[..., pl.LazyFrame]  # From the rules and the tables.

    def violations(self, storage: Storage, rules: Rules) -> int:
        found = self.offenders(rules, *(good_rows(storage.scan(name)) for name in self.tables))
        return int(found.select(pl.len()).collect().item())


def guarding(tables: Tables, names: Collection[str]) -> list[Invariant]:
    """List the invariants on these tables and on all that they are made from."""
    upstream = {table.name for table in tables.upstream(names)}
    return [invariant for invariant in INVARIANTS if invariant.tables[0] in upstream]


def enforce(invariants: Collection[Invariant], storage: Storage, rules: Rules) -> None:
    for invariant in invariants:
        if count := invariant.violations(storage, rules):
            raise AmicusError(f"write-back stopped: {count} rows break the check {invariant.name}")


def _shares_off_one(rules: Rules, signals: pl.LazyFrame) -> pl.LazyFrame:
    lists = pl.col("genre_distribution", "tradition_distribution")
    total = lists.list.eval(pl.element().struct.field("share")).list.sum()
    is_off = (lists.list.len() > 0) & ~((total - 1).abs() <= _ROUNDING)
    return signals.filter(pl.any_horizontal(is_off))


def _prose_over_budget(rules: Rules, profiles: pl.LazyFrame) -> pl.LazyFrame:
    is_long = pl.col("token_count") > rules.max_tokens
    return profiles.filter(is_long | pl.col("profile_prose").str.contains(r"[\r\n<>]"))


def _totals_off_counters(rules: Rules, months: pl.LazyFrame, days: pl.LazyFrame) -> pl.LazyFrame:
    month = pl.col("usage_day").dt.truncate("1mo")
    daily = days.group_by("user_key", month=month).agg(n=pl.sum("query_count"))
    daily = daily.with_columns(pl.col("month").dt.strftime("%Y-%m"))
    both = months.join(daily, on=["user_key", "month"], how="full")
    return both.filter(pl.col("query_count").ne_missing(pl.col("n").fill_null(0)))


def _repeated(*key: str) -> Callable[[Rules, pl.LazyFrame], pl.LazyFrame]:
    return lambda rules, table: table.filter(pl.struct(key).is_duplicated())


INVARIANTS = (
    Invariant(
        "shares_sum_to_one",
        ("profile_signals",),
        "Each genre and tradition distribution is empty or sums to 1.",
        _shares_off_one,
    ),
    Invariant(
        "prose_is_within_budget",
        ("profiles",),
        "Each profile is one line of at most {rules.max_tokens} tokens, with no angle bracket.",
        _prose_over_budget,
    ),
    Invariant(
        "profile_keys_are_unique",
        ("profiles",),
        "Each user has one profile.",
        _repeated("user_key"),
    ),
    Invariant(
        "monthly_totals_equal_daily_counters",
        ("monthly_usage", "stg_usage_days"),
        "Each month's queries are the sum of its daily counters.",
        _totals_off_counters,
    ),
    Invariant(
        "month_keys_are_unique",
        ("monthly_usage",),
        "Each user has at most one row a month.",
        _repeated("user_key", "month"),
    ),
)
