import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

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
