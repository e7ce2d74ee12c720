"""Cards on the last run: files that failed, rows left out and ids that the catalog lacks."""

from collections.abc import Iterator

from amicus.report.cards.card import Card
from amicus.report.cards.words import counted
from amicus.report.figures import Figures, Row


def cards(figures: Figures) -> Iterator[Card]:
    if figures.totals["users"]:
        yield _files(figures.totals)
        yield _rows_left_out(figures.rows_left_out)
        yield _unknown_ids(figures.unknown_ids)


def _files(totals: Row) -> Card:
    users, failed, deferred = totals["users"], totals["failed"], totals["deferred"]
    return Card(
        "totals",
        f"Of {counted(users, 'file')}, {failed:,} failed and"
        f" {counted(deferred, 'was', 'were')} deferred"
        if failed or deferred
        else "No file failed or was deferred",
        "A file that cannot be read counts as a user, and in nothing else. One that the app has"
        " open, or keeps writing to, is deferred to the next run. The run's output names them.",
    )


def _rows_left_out(rows: list[Row]) -> Card:
    count = sum(row["rows_left_out"] for row in rows)
    return Card(
        "rows_left_out",
        f"{counted(count, 'row was', 'rows were')} left out" if count else "No row was left out",
        "A row with a wrong type, time or count is left out, and the rest of its file is used.",
        rows=rows,
    )


def _unknown_ids(rows: list[Row]) -> Card:
    count = sum(row["ids"] for row in rows)
    return Card(
        "unknown_ids",
        f"{counted(count, 'id is', 'ids are')} unknown to the catalog"
        if count
        else "The catalog knows every book and scholar in use",
        "Unknown ids count in profiles, and are left out of the charts of study.",
        rows=rows,
    )
