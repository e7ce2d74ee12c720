"""Claims that must hold before anything is written back. Only a fault of ours can break one."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import polars as pl

from amicus.engine.context import Frames
from amicus.engine.steps import upstream
from amicus.errors import AmicusError
from amicus.profile.rules import Rules
from amicus.userfile.targets import Target

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Invariant:
    name: str
    tables: tuple[str, ...]  # It is about the first, and reads them all.
    claim: str  # `{rules.NAME}` stands for a threshold.
    offenders: Callable[[Frames, Rules], pl.DataFrame]


def guarding(targets: Collection[Target]) -> list[Invariant]:
    return [i for i in INVARIANTS if any(i.tables[0] in upstream(t.made_from) for t in targets)]


def enforce(tables: Frames, rules: Rules, targets: Collection[Target]) -> None:
    """Every way to a write-back passes here, with Dagster or without."""
    for invariant in guarding(targets):
        if count := invariant.offenders(tables, rules).height:
            raise AmicusError(f"write-back stopped: {count} rows break the check {invariant.name}")


def _shares_off_one(tables: Frames, rules: Rules) -> pl.DataFrame:
    lists = pl.col("genre_distribution", "tradition_distribution")
    total = lists.list.eval(pl.element().struct.field("share")).list.sum()
    is_off = (lists.list.len() > 0) & ~((total - 1).abs() <= _ROUNDING)
    return tables["profile_signals"].filter(pl.any_horizontal(is_off))


def _prose_over_budget(tables: Frames, rules: Rules) -> pl.DataFrame:
    is_long = pl.col("token_count") > rules.max_tokens
    return tables["profiles"].filter(is_long | pl.col("profile_prose").str.contains(r"[\r\n<>]"))


def _totals_off_counters(tables: Frames, rules: Rules) -> pl.DataFrame:
    month = pl.col("usage_day").dt.truncate("1mo")
    daily = tables["stg_usage_days"].group_by("user_key", month=month).agg(n=pl.sum("query_count"))
    daily = daily.with_columns(pl.col("month").dt.strftime("%Y-%m"))
    both = tables["monthly_usage"].join(daily, on=["user_key", "month"], how="full")
    return both.filter(pl.col("query_count").ne_missing(pl.col("n").fill_null(0)))


def _repeated(table: str, *key: str) -> Callable[[Frames, Rules], pl.DataFrame]:
    return lambda tables, rules: tables[table].filter(pl.struct(key).is_duplicated())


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
        _repeated("profiles", "user_key"),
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
        _repeated("monthly_usage", "user_key", "month"),
    ),
)
