import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import date
from threading import Barrier

import pytest

import amicus


def test_increment_counts_on_the_utc_day(db):
    assert db.usage.increment("2026-01-31T20:00:00-08:00") == 1
    assert db.usage.increment("2026-02-01 09:00:00") == 2
    assert db.usage.today("2026-02-01") == 2
    assert db.usage.today("2026-01-31") == 0


def test_increments_from_many_connections_are_all_counted(db, path):
    def count(_):
        with amicus.open(path) as own:
            return [own.usage.increment("2026-03-01") for _ in range(10)]

    with ThreadPoolExecutor(4) as pool:
        totals = [total for batch in pool.map(count, range(4)) for total in batch]
    assert sorted(totals) == list(range(1, 41))


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Tokyo"])
def test_this_month_is_that_utc_month_alone(app, path, zone):
    days = [("2025-01-31", 9), ("2026-01-31", 3), ("2026-02-01", 5)]
    app.executemany("INSERT INTO amicus_usage VALUES (?, ?)", days)
    script = f"import amicus; print(amicus.open({str(path)!r}).usage.this_month('2026-01-31'))"
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"TZ": zone})
    assert int(printed) == 3


def test_bad_rows_are_left_out_and_logged(db, app, caplog):
    bad = {"2026-03-02": "n/a", "2026-03-03": 2.5, "2026-03-04": -1, "2026-03-32": 7, "20260305": 7}
    app.executemany("INSERT INTO amicus_usage VALUES (?, ?)", [("2026-03-01", 3), *bad.items()])
    app.execute("INSERT INTO amicus_usage VALUES (CAST(x'ff' AS TEXT), CAST(x'ff' AS TEXT))")
    assert db.usage.this_month("2026-03-15") == 3
    assert all(day in caplog.text for day in bad)
    assert db.usage.today("2026-03-03") == 0
    assert db.usage.increment("2026-03-03") == 1


def test_monthly_returns_the_stored_rows_oldest_first(db, app):
    for month in ("2026-02", "2026-01"):
        app.execute("INSERT INTO amicus_usage_monthly VALUES (?, 6, 5, 4, 3, 2, 1)", (month,))
    first, second = db.usage.monthly()
    assert first == amicus.MonthlyUsage("2026-01", 6, 5, 4, 3, 2, 1)
    assert (second.month, second.peak_day_queries) == ("2026-02", 4)


def test_an_old_file_has_no_usage_until_the_first_increment(old_file):
    with amicus.open(old_file) as db:
        assert (db.usage.today(), db.usage.this_month(), db.usage.monthly()) == (0, 0, [])
        assert db.usage.increment() == 1


def test_of_twenty_racers_exactly_five_get_the_last_five_queries(db, app, path):
    app.execute("INSERT INTO amicus_usage VALUES ('2026-03-01', 295)")
    start = Barrier(20)

    def race(_):
        with amicus.open(path, timeout=60) as own:
            start.wait(60)
            try:
                with own.usage.reserve(monthly_limit=300, as_of="2026-03-20"):
                    return "admitted"
            except amicus.QuotaError:
                return "refused"

    with ThreadPoolExecutor(20) as pool:
        assert Counter(pool.map(race, range(20))) == {"admitted": 5, "refused": 15}
    assert db.usage.this_month("2026-03-20") == 300


def test_reserve_counts_first_and_holds_no_lock_during_the_block(db, app):
    app.execute("PRAGMA busy_timeout = 0")
    with db.usage.reserve(3, "2026-03-01") as left:
        app.execute("UPDATE amicus_usage SET query_count = query_count + 2")
    assert left == 2
    with pytest.raises(amicus.QuotaError, match=r"2026-03 .* 3 of 3"):
        db.usage.reserve(3, "2026-03-31").__enter__()
    with db.usage.reserve(3, "2026-04-01") as left:
        assert left == 2


@pytest.mark.parametrize("error", [ConnectionError, KeyboardInterrupt])
@pytest.mark.parametrize("before", [[], [("2026-03-31", 1)]])
def test_a_failed_block_is_refunded_to_the_day_that_it_was_counted_on(db, app, error, before):
    app.executemany("INSERT INTO amicus_usage VALUES (?, ?)", before)
    with pytest.raises(error), db.usage.reserve(300, "2026-03-31 23:59:59"):
        db.usage.increment("2026-04-01")
        raise error
    rows = app.execute("SELECT * FROM amicus_usage ORDER BY day").fetchall()
    assert rows == [*before, ("2026-04-01", 1)]


def test_a_refund_after_the_counts_were_cleared_takes_nothing(db, app):
    with pytest.raises(ConnectionError), db.usage.reserve(300):
        db.chats.clear()
        raise ConnectionError
    assert app.execute("SELECT * FROM amicus_usage").fetchall() == []


def test_a_refund_that_fails_is_noted_on_the_blocks_own_error(app, path):
    with amicus.open(path, timeout=0) as db:
        with pytest.raises(ConnectionError, match="not refunded"), db.usage.reserve(300):
            app.execute("BEGIN IMMEDIATE")
            raise ConnectionError
        app.rollback()


@pytest.mark.parametrize("limit", [-1, "300", 2.5, None, True])
def test_a_limit_must_be_a_whole_number(db, limit):
    with pytest.raises(amicus.InvalidInputError, match="monthly_limit"), db.usage.reserve(limit):
        pass


def test_an_answer_is_counted_though_its_reader_stops_after_the_last_word(db):
    def harness():
        with db.usage.reserve(2):
            yield "Amen"

    answers = []
    for _ in range(5):
        with suppress(amicus.QuotaError), closing(harness()) as words:
            answers.append(next(words))
    assert (answers, db.usage.this_month()) == (["Amen", "Amen"], 2)


def test_conversations_can_be_cleared_without_resetting_the_quota(cli, db, path):
    db.usage.increment()
    db.chats.append_message(db.chats.create_thread().thread_id, "user", "Why?")
    assert db.chats.clear(keep_usage=True) == 1
    assert (db.chats.list_threads(), db.usage.this_month()) == ([], 1)
    db.chats.create_thread()
    outcome = cli("chats", "clear", path, "--keep-usage", "--yes")
    assert outcome.out == "Deleted 1 conversation and the cached profile.\n"
    assert (db.chats.list_threads(), db.usage.this_month()) == ([], 1)


def test_the_command_shows_no_month_that_the_app_has_since_cleared(cli, app, path):
    app.execute("INSERT INTO amicus_usage_monthly VALUES ('2026-01', 6, 5, 4, 3, 2, 1)")
    app.execute("INSERT INTO amicus_usage VALUES ('2026-02-01', 3)")
    months = cli("usage", path, "--json").json["monthly"]
    assert [(month["month"], month["query_count"]) for month in months] == [("2026-02", 3)]


def test_a_counted_query_names_its_utc_day_and_a_refund_stops_at_zero(db, app):
    counted = db.usage.count(2, "2026-01-31T20:00:00-08:00")
    assert counted == amicus.CountedQuery(date(2026, 2, 1), remaining=1)
    assert db.usage.count(2, "2026-02-01").remaining == 0
    with pytest.raises(amicus.QuotaError, match="2 of 2"):
        db.usage.count(2, "2026-02-28")
    assert [db.usage.refund(day) for day in (counted.day, "2026-02-01", counted.day)] == [1, 0, 0]
    assert app.execute("SELECT * FROM amicus_usage").fetchall() == []


@pytest.mark.parametrize("day", ["20260201", "2026-02-30", "2026-02-01 09:00:00", None])
def test_a_refund_needs_a_day(db, day):
    with pytest.raises(amicus.InvalidInputError, match="day must be a date"):
        db.usage.refund(day)
