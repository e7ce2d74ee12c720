"""The report's numbers: the queries of `sql/report/`, with what is too small to show withheld."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl

from amicus.engine.pipeline import Pipeline
from amicus.profile.sections import Section
from amicus.report import closing, privacy, queries, totals
from amicus.report.queries import FileCounts, Tables

MONTHS_SHOWN = 12
TABLES = (
    *totals.INPUTS,
    *("book_counts", "catalog_books", "catalog_scholars", "chat_topics", "scholar_counts"),
    *("plan_status", "scholar_opens_monthly", "unknown_ids"),
)

Row = dict[str, Any]


@dataclass(frozen=True)
class Figures:
    """From `totals` on, each field is the result of the query of its name. None is withheld."""

    as_of: datetime  # Of the last refresh.
    warnings: list[str]
    totals: Row
    months: list[Row]
    retention: list[Row]
    quotas: list[Row]
    sections: list[Row]
    tokens: list[Row]
    books: list[Row]
    genres: list[Row]
    scholars: list[Row]
    rising_scholars: list[Row] | None
    journeys: list[Row] | None
    rows_left_out: list[Row]
    unknown_ids: list[Row]
    trend: list[Row]


def compute(
    tables: Tables,
    days: pl.DataFrame,
    files: FileCounts,
    as_of: datetime,
    pipeline: Pipeline,
    warnings: Sequence[str] = (),
) -> Figures:
    """The figures at `as_of`. `tables` has each of `TABLES`, and `days` is `fleet_totals`."""
    days, day = totals.upgraded(days), as_of.date()
    has_ended = pl.col("month") <= closing.previous_month(day)
    inputs = {
        **queries.totals_inputs(tables, files, as_of),
        **_use_inputs(tables, as_of, pipeline.rules.monthly_quotas),
        **_study_inputs(tables, pipeline.sections),
        totals.NAME: days.drop(closing.COLUMN).lazy(),
        "closed": closing.read(days, day).lazy().filter(has_ended),
    }

    def query(name: str) -> pl.DataFrame:
        return queries.run(name, inputs, as_of)

    fleet = privacy.totals(query("totals")).drop("gap_askers").row(0, named=True)
    months = privacy.withheld(query("months"), "askers", along_with=("queries",))
    of_people = {
        "retention": privacy.retention(query("retention"), months),
        "quotas": privacy.quotas(query("quotas")),
        "sections": privacy.withheld(query("sections"), "profiles"),
        "tokens": privacy.bands(query("tokens")),
        "books": privacy.books(query("books"), inputs["books_read"]),
        "genres": privacy.enough(query("genres"), "readers"),
        "scholars": privacy.scholars(query("scholars")),
        "rising_scholars": privacy.rising(query("rising_scholars")),
        "journeys": privacy.enough(query("journeys"), "stopped"),
    }
    if fleet["profiles"] < privacy.FEWEST_PEOPLE:
        months = months.with_columns(askers=None, queries=None).filter(
            pl.col("closed_on").is_not_null() | (pl.int_range(pl.len()) >= pl.len() - MONTHS_SHOWN)
        )
        of_people = {name: rows.clear() for name, rows in of_people.items()}
    return Figures(
        as_of=as_of,
        warnings=list(warnings),
        totals=fleet,
        months=months.to_dicts(),
        rows_left_out=query("rows_left_out").to_dicts(),
        unknown_ids=query("unknown_ids").to_dicts(),
        trend=privacy.totals(query("trend")).to_dicts(),
        **{name: rows.to_dicts() for name, rows in of_people.items()},
    )


def _use_inputs(tables: Tables, as_of: datetime, quotas: Sequence[int]) -> Tables:
    last = as_of.year * 12 + as_of.month - 1
    return {
        "asked_monthly": queries.asked_days(tables, as_of)
        .group_by("user_key", month=pl.col("usage_day").dt.strftime("%Y-%m"))
        .agg(pl.sum("query_count")),
        "shown_months": pl.LazyFrame(
            {"month": f"{n // 12:04}-{n % 12 + 1:02}", "is_partial": n == last}
            for n in range(last - MONTHS_SHOWN + 1, last + 1)
        ),
        "monthly_quotas": pl.LazyFrame({"quota": quotas}, {"quota": pl.Int64}),
    }


def _study_inputs(tables: Tables, sections: Sequence[Section]) -> Tables:
    """Only the catalog's books and scholars count: any other id is text from a person's file."""
    books, scholars = tables["catalog_books"], tables["catalog_scholars"]
    read = tables["book_counts"].join(books, on="book_id", how="semi")
    opened = tables["scholar_counts"].select(
        "user_key", "scholar_id", kind=pl.lit("opened"), times="open_count"
    )
    cited = (
        tables["chat_topics"]
        .filter(kind="scholar")
        .select("user_key", scholar_id="topic_id", kind=pl.lit("cited"), times="mentions")
    )
    met = pl.concat([opened, cited]).join(scholars, on="scholar_id", how="semi")
    return {
        "catalog_books": books,
        "catalog_scholars": scholars,
        "unknown_ids": tables["unknown_ids"],
        "books_read": privacy.folded(privacy.folded(read, "book_id"), "genre"),
        "scholars_met": privacy.folded(met, "scholar_id", "kind"),
        "scholar_opens_monthly": tables["scholar_opens_monthly"].drop("opens"),
        "journey_plans": tables["plan_status"].filter(pl.col("steps") > 0, plan_type="journey"),
        "profile_sections": tables["profiles"].select("sections"),
        "known_sections": pl.LazyFrame(
            {"section": section.name, "is_optional": section.optional, "place": place}
            for place, section in enumerate(sections)
        ),
    }
