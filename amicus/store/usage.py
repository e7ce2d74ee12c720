"""`db.usage`: the app's daily query counters, and our stored monthly rollup."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime

from amicus import times
from amicus.engine.builtin import builtin
from amicus.errors import AmicusError, InvalidInputError, QuotaError
from amicus.settings import Settings
from amicus.sqlite.connection import Connection
from amicus.store.fork_helper import call
from amicus.userfile.targets import MONTHS

log = logging.getLogger(__name__)

MONTH_HEADERS = (
    "Month",
    "Queries",
    "Active days",
    "Peak day",
    "Questions",
    "Answers",
    "New threads",
)

# A day is read as bytes, and a count only if it is one, so that no bad row fails the query.
_DAYS = """
SELECT
    CAST(day AS BLOB),
    CASE
        WHEN typeof(day) = 'text' AND typeof(query_count) = 'integer' AND query_count >= 0
        THEN query_count
    END
FROM amicus_usage"""

_MONTHS = """
SELECT
    month, query_count, active_days, peak_day_queries,
    user_messages, assistant_messages, threads_started
FROM amicus_usage_monthly
ORDER BY month"""


@dataclass(frozen=True, slots=True)
class MonthlyUsage:
    """One UTC month (`YYYY-MM`), of the rollup."""

    month: str
    query_count: int
    active_days: int
    peak_day_queries: int
    user_messages: int
    assistant_messages: int
    threads_started: int


@dataclass(frozen=True, slots=True)
class CountedQuery:
    """The UTC day on which a query was counted, and how many the month has left after it."""

    day: date
    remaining: int


class UsageStore:
    """Counts queries by UTC day, as the app does."""

    def __init__(self, connection: Connection, settings: Settings) -> None:
        self._connection = connection
        self._settings = settings

    def increment(self, as_of: datetime | str | None = None) -> int:
        """Count one query, and return the day's total. A bad row for the day starts again at 1."""
        day = times.resolve(as_of).date().isoformat()
        with self._connection.write() as con:
            total = 1 + _total(con, day)
            con.execute(
                "INSERT INTO amicus_usage (day, query_count) VALUES (?, ?)"
                " ON CONFLICT (day) DO UPDATE SET query_count = excluded.query_count",
                (day, total),
            )
        return total

    def count(self, monthly_limit: int, as_of: datetime | str | None = None) -> CountedQuery:
        """Count one query, or raise `QuotaError` if the month has reached `monthly_limit`.

        It checks and counts in one transaction, so callers cannot pass the limit together.
        """
        if type(monthly_limit) is not int or monthly_limit < 0:
            raise InvalidInputError("monthly_limit must be a whole number, 0 or more")
        moment = times.resolve(as_of)
        with self._connection.write():
            if (used := self.this_month(moment)) >= monthly_limit:
                raise QuotaError(
                    f"the quota for {moment:%Y-%m} is used up: {used} of {monthly_limit} queries"
                )
            self.increment(moment)
        return CountedQuery(moment.date(), monthly_limit - used - 1)

    def refund(self, day: date | str) -> int:
        """Take back one query of a UTC day, and return the day's total. It never goes below 0."""
        if _day(key := str(day)) is None:
            raise InvalidInputError("day must be a date, such as 2026-12-20")
        with self._connection.write() as con:
            # An empty row would give the month a line in the rollup.
            con.execute("DELETE FROM amicus_usage WHERE day = ? AND query_count = 1", (key,))
            con.execute(
                "UPDATE amicus_usage SET query_count = query_count - 1"
                " WHERE day = ? AND typeof(query_count) = 'integer' AND query_count > 1",
                (key,),
            )
            return _total(con, key)

    @contextmanager
    def reserve(self, monthly_limit: int, as_of: datetime | str | None = None) -> Iterator[int]:
        """`count` one query, and `refund` it if the block raises.

        Yields how many queries are left after this one. No lock is held during the block.
        """
        counted = self.count(monthly_limit, as_of)
        try:
            yield counted.remaining
        except GeneratorExit:  # A generator's reader took what it had yielded, and stopped.
            raise
        except BaseException as error:  # Ctrl-C and a cancelled task get no answer either.
            try:
                self.refund(counted.day)
            except AmicusError as failure:
                # The caller's handlers are waiting for the block's own error.
                log.error("a query was not refunded: %s", failure)
                error.add_note(f"The query was not refunded: {failure}")
            raise

    def today(self, as_of: datetime | str | None = None) -> int:
        """Queries on the UTC day of `as_of`."""
        return self._counts().get(times.resolve(as_of).date(), 0)

    def this_month(self, as_of: datetime | str | None = None) -> int:
        """Queries in the UTC month of `as_of`, that month alone."""
        first = times.resolve(as_of).date().replace(day=1)
        return sum(count for day, count in self._counts().items() if day.replace(day=1) == first)

    def monthly(self, *, live: bool = False) -> list[MonthlyUsage]:
        """The rollup, oldest month first: as the last run stored it or, `live`, as of now."""
        if live:
            from amicus.store.on_demand import rows_for

            now = times.resolve(None)
            rows = call(rows_for, self._connection, builtin(), self._settings, now, MONTHS)
            return [MonthlyUsage(*row) for row in rows]
        with self._connection.read() as con:
            if "amicus_usage_monthly" not in self._connection.tables():
                return []
            return [MonthlyUsage(*row) for row in con.execute(_MONTHS)]

    def _counts(self) -> dict[date, int]:
        with self._connection.read() as con:
            if "amicus_usage" not in self._connection.tables():
                return {}
            return _good_days(con.execute(_DAYS))


def _total(con: sqlite3.Connection, day: str) -> int:
    return sum(_good_days(con.execute(f"{_DAYS} WHERE day = ?", (day,))).values())


def _good_days(rows: Iterable[tuple[bytes | None, int | None]]) -> dict[date, int]:
    counts = {}
    for raw_day, count in rows:
        key = (raw_day or b"").decode(errors="replace")
        if (day := _day(key)) is None:
            log.warning("amicus_usage row %r is left out: its day is not a YYYY-MM-DD date", key)
        elif count is None:
            log.warning("amicus_usage row %r is left out: it does not hold a count", key)
        else:
            counts[day] = count
    return counts


def _day(text: str) -> date | None:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        return None
    return day if day.isoformat() == text else None  # fromisoformat also takes 20261220.
