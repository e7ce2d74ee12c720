"""No figure about reading or asking rests on fewer than five people.

Such a figure is withheld (null), or its rows are folded together. A count of nobody is shown.
No figure is ever changed: it is true, or it is withheld.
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
}
_FLEET_COUNTS = ("run_day", "users", "opted_out", "failed", "deferred", "profiles", "rows_left_out")


def withheld(rows: pl.DataFrame, *counts: str, along_with: tuple[str, ...] = ()) -> pl.DataFrame:
    """Withhold each small value of `counts`, and the amounts `along_with` it in its row."""
    for count in counts:
        rows = rows.with_columns(pl.when(~_is_few(pl.col(count))).then(pl.col(count, *along_with)))
    return rows


def folded(rows: pl.LazyFrame, label: str, *within: str) -> pl.LazyFrame:
    """Set to null each `label` that too few people share, so that those rows make one group.

    No row is dropped, so every sum stays true. With `within`, a label is kept whole if enough
    people share it for any one value of those columns.
    """
    people = pl.col("user_key").n_unique().over(label, *within)
    return (
        rows.with_columns(people=people)
        .with_columns(pl.when(pl.max("people").over(label) >= FEWEST_PEOPLE).then(pl.col(label)))
        .drop("people")
    )


def enough(rows: pl.DataFrame, *counts: str) -> pl.DataFrame:
    """Leave out the rows in which each of these counts of people is too small."""
    return rows.filter(pl.max_horizontal(counts) >= FEWEST_PEOPLE)


def books(rows: pl.DataFrame, books_read: pl.LazyFrame) -> pl.DataFrame:
    """Withhold the chapters that would show by subtraction what a few people have read.

    A genre's chapters less those of its named books are the chapters of its rare books. Where few
    people read those, the genre's smallest named book and the other books show only their readers.
    """
    exposed = (
        books_read.filter(pl.col("book_id").is_null())
        .group_by("genre")
        .agg(people=pl.col("user_key").n_unique())
        .filter(_is_few(pl.col("people")))
        .collect()["genre"]
    )
    is_smallest = pl.col("chapters").rank("ordinal").over("genre", "is_folded") == 1
    covers = (
        pl.when("is_folded")
        .then(not exposed.is_empty())
        .otherwise(is_smallest & pl.col("genre").is_in(exposed.implode(), nulls_equal=True))
    )
    # Sorted afterwards, since a book's place would hint at its chapters.
    return (
        enough(rows, "readers")
        .with_columns(pl.when(~covers).then("chapters"))
        .sort("is_folded", -pl.col("readers"), -pl.col("chapters"), "book", nulls_last=True)
        .drop("genre")
    )


def scholars(rows: pl.DataFrame) -> pl.DataFrame:
    """Withhold small figures, and then rank by those that are left."""
    rows = withheld(enough(rows, "opened_by", "cited_to"), "opened_by", along_with=("opens",))
    return (
        withheld(rows, "cited_to", along_with=("citations",))
        .sort("is_folded", -pl.col("opens"), -pl.col("citations"), "scholar", nulls_last=True)
        .drop("cited_to")
    )


def rising(rows: pl.DataFrame) -> pl.DataFrame:
    """Rank by the least that each can have gained, so that a place reveals no withheld count."""
    gain = pl.col("opened_by") - pl.col("opened_by_before").fill_null(FEWEST_PEOPLE - 1)
    return withheld(enough(rows, "opened_by"), "opened_by_before").sort(-gain, "scholar")


def quotas(rows: pl.DataFrame) -> pl.DataFrame:
    """Withhold small counts. If a row's total would reveal one, the next smallest goes too."""
    parts = ("near_quota", "at_quota", "past_quota")
    rows, part = withheld(rows, "people", *parts), pl.col(parts)
    left_over = pl.col("people") - pl.sum_horizontal(parts)
    is_smallest = part == pl.min_horizontal(pl.when(part > 0).then(part))
    return rows.with_columns(
        pl.when(~(_is_few(left_over) & is_smallest).fill_null(False)).then(part)
    )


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
