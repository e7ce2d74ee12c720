"""No figure about reading or asking rests on fewer than five people.

Such a figure is withheld (null), or its rows are folded together. A count of nobody is shown.
"""

import polars as pl

FEWEST_PEOPLE = 5

# Each count of people in the totals, and the amounts that rest on those people.
_TOTALS = {
    "thin": (),
    "shortened": (),
    "active_30_days": (),
    "askers_30_days": ("queries_30_days",),
    "gap_askers": ("queries_30_days",),  # Less this month's queries, it would leave theirs.
    "previous_month_askers": ("previous_month_queries",),
}
_FLEET_COUNTS = ("run_day", "users", "opted_out", "failed", "deferred", "profiles", "rows_left_out")


def withheld(rows: pl.DataFrame, *counts: str, along_with: tuple[str, ...] = ()) -> pl.DataFrame:
    """Withhold each small value of `counts`, and the amounts `along_with` it in its row."""
    for count in counts:
        rows = rows.with_columns(pl.when(~_is_few(pl.col(count))).then(pl.col(count, *along_with)))
    return rows


def folded(rows: pl.LazyFrame, *labels: str) -> pl.LazyFrame:
    """Fold people's rows together, by setting to null each label that too few people share.

    `labels` go from narrow to broad, such as book and then genre. Rows that are still too few are
    dropped. So every sum by a label, and every difference of two sums, rests on enough people.
    """
    is_enough = pl.col("user_key").n_unique().over(labels) >= FEWEST_PEOPLE
    for label in labels:
        rows = rows.with_columns(pl.when(is_enough).then(pl.col(label)))
    return rows.filter(is_enough)


def totals(rows: pl.DataFrame) -> pl.DataFrame:
    """Rows of totals, fit to show or store. In a tiny fleet even a zero describes its people."""
    for count in _TOTALS.keys() & rows.columns:
        rows = withheld(rows, count, along_with=_TOTALS[count])
    return rows.with_columns(
        pl.when(pl.col("profiles") >= FEWEST_PEOPLE).then(pl.exclude(_FLEET_COUNTS))
    )


def retention(rows: pl.DataFrame, months: pl.DataFrame) -> pl.DataFrame:
    """Withhold small counts, and leave out each group whose size is withheld.

    A month's counts add up to its askers. Where those that are shown would leave only a few people
    over, the month's smallest is withheld too.
    """
    askers, is_first = pl.col("askers"), pl.col("months_later") == 0
    rows = withheld(rows, "askers").join(
        months.select("month", everyone="askers"), on="month", maintain_order="left"
    )
    left_over = pl.col("everyone") - askers.sum().over("month")
    is_smallest = pl.when(askers > 0).then(askers).rank("ordinal").over("month") == 1
    return (
        rows.with_columns(
            pl.when(_is_few(left_over) & is_smallest).then(None).otherwise(askers).alias("askers")
        )
        .filter((is_first & askers.is_not_null()).any().over("first_month"))
        .drop("everyone")
    )


def bands(rows: pl.DataFrame) -> pl.DataFrame:
    """Join each small band of tokens to the next, and a small last one to the one before."""
    joined: list[list[int]] = []
    remaining = int(rows["profiles"].sum())
    for low, high, profiles in rows.iter_rows():
        if joined and min(joined[-1][2], remaining) < FEWEST_PEOPLE:
            joined[-1] = [joined[-1][0], high, joined[-1][2] + profiles]
        else:
            joined.append([low, high, profiles])
        remaining -= profiles
    return pl.DataFrame(joined, rows.schema, orient="row")


def _is_few(people: pl.Expr) -> pl.Expr:
    return people.is_between(1, FEWEST_PEOPLE - 1)
