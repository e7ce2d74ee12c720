"""The report's numbers, against a count made from the files in plain Python."""

import json
import re
import statistics
from collections import Counter, defaultdict

import pytest

from amicus import catalog
from amicus.fleet import write_back
from amicus.profile import tokens
from tests.helpers import User
from tests.report.conftest import read, run

BOOKS, SCHOLARS = catalog.bundled().books, catalog.bundled().scholars
NAMES = {key: s.name for s in SCHOLARS.values() for key in (s.scholar_id, s.panel_key)}
YEAR = [f"2026-{month:02}" for month in range(1, 13)]
PHRASES = {
    "baseline": r"Studied \d+ chapter",
    "focus": "Recently focused on",
    "scholars": "Engages deeply with",
    "tradition": "Shows interest in",
    "journeys": "Completed |urrently on ",
    "position": "Currently reading|Last read",
    "annotations": "Marks passages most in",
    "approach": "Often opens",
}


def rows(person, table, columns, where="1"):
    if not person.sql("SELECT 1 FROM sqlite_master WHERE name = ?", table):
        return []
    return person.sql(f"SELECT {columns} FROM {table} WHERE {where}")


def days_of(person):
    return rows(person, "amicus_usage", "day, query_count", "date(day) = day AND query_count > 0")


def months_of(person):
    months = Counter()
    for day, queries in days_of(person):
        months[day[:7]] += queries
    return months


def values(found, *names):
    return [tuple(row[name] for name in names) for row in found]


@pytest.fixture(params=["samples", "the app's files"])
def case(request, tmp_path):
    """The people who have a profile, and the report on them."""
    if request.param == "samples":
        folder, found = request.getfixturevalue("fleet")
    else:
        for name in ("fresh-v14", "fresh-v26", "newcomer", "reader-v14", "reader", "scholar"):
            request.getfixturevalue("app_database")(f"{name}.db")
        run(folder := tmp_path)
        found = read(folder)
    people = [User(path) for path in folder.rglob("*.db") if "broken" not in path.name]
    off = "key = 'amicusEnabled' AND value = '0'"
    return [person for person in people if not rows(person, "user_preferences", "1", off)], found


def test_use(case):
    people, found = case
    used = [months for months in map(months_of, people) if months]
    assert values(found.months, "month", "askers", "queries", "is_partial") == [
        (month, sum(month in u for u in used), sum(u[month] for u in used), month == "2026-12")
        for month in sorted(set(YEAR).union(*used))
        if month <= "2026-12"
    ]
    cohorts = {first: [u for u in used if min(u) == first] for first in YEAR}
    assert values(found.retention, "first_month", "months_later", "people", "askers") == [
        (first, later, len(cohort), sum(month in u for u in cohort))
        for first, cohort in cohorts.items()
        for later, month in enumerate(YEAR[YEAR.index(first) :])
        if cohort
    ]
    assert values(found.quotas, "quota", "month", "near_quota", "at_quota", "past_quota") == [
        (
            quota,
            month,
            sum(near <= u[month] < quota for u in used),
            sum(u[month] == quota for u in used),
            sum(u[month] > quota for u in used),
        )
        for quota, near in ((300, 240), (1500, 1200))
        for month in YEAR
    ]
    lately = [
        sum(n for day, n in days_of(p) if "2026-11-21" <= day <= "2026-12-20") for p in people
    ]
    assert found.totals["askers_30_days"] == sum(map(bool, lately)) > 0
    assert found.totals["queries_30_days"] == sum(lately)


def test_profiles(case):
    people, found = case
    texts = [person.cached()[0] for person in people]
    lengths = list(map(tokens.count, texts))
    assert values([found.totals], "profiles", "thin", "median_tokens", "most_tokens") == [
        (
            len(texts),
            sum(text.startswith("New to Companion Study") for text in texts),
            statistics.median_low(lengths),
            max(lengths),
        )
    ]
    assert values(found.sections, "section", "profiles") == [
        (name, sum(bool(re.search(phrase, text)) for text in texts))
        for name, phrase in PHRASES.items()
    ]
    assert values(found.tokens, "from_tokens", "to_tokens", "profiles") == [
        (low, low + 9, count)
        for low in range(1, 200, 10)
        if (count := sum(low <= length <= low + 9 for length in lengths))
    ]


def test_books_and_genres(case):
    people, found = case
    books, genres = defaultdict(list), defaultdict(list)
    for person in people:
        for (book,) in rows(person, "reading_progress", "book_id", "completed_at IS NOT NULL"):
            if book in BOOKS:
                books[BOOKS[book].name].append(person)
                genres[BOOKS[book].genre].append(person)
    for name, table, counted in (("book", found.books, books), ("genre", found.genres, genres)):
        assert sorted(values(table, name, "readers", "chapters")) == sorted(
            (key, len(set(readers)), len(readers)) for key, readers in counted.items()
        )
    for ranked in (values(found.books, "readers", "chapters"), values(found.genres, "chapters")):
        assert ranked == sorted(ranked, reverse=True)


def test_scholars(case):
    people, found = case
    opened, cited = defaultdict(list), Counter()
    is_open = "event_type IN ('panel_open', 'scholar_view')"
    for person in people:
        for given, panel in rows(person, "study_session_events", "scholar_id, panel_type", is_open):
            opened[NAMES.get(given or panel)].append(person)
        for (cell,) in rows(person, "amicus_messages", "citations_json", "role = 'assistant'"):
            cited.update({NAMES.get(one.get("scholar_id")) for one in json.loads(cell or "[]")})
    assert sorted(values(found.scholars, "scholar", "opened_by", "opens", "citations")) == [
        (name, len(set(opened[name])), len(opened[name]), cited[name])
        for name in sorted({*opened, *cited} - {None})
    ]
    assert values(found.scholars, "opens") == sorted(values(found.scholars, "opens"), reverse=True)


def test_health_and_trend(fleet):
    _, found = fleet
    counts = ("users", "opted_out", "failed", "deferred", "profiles", "rows_left_out")
    assert values([found.totals], *counts, "shortened") == [(48, 3, 1, 0, 44, 2, 1)]
    assert [tuple(row.values()) for row in found.rows_left_out] == [
        ("amicus_usage", "day is not a YYYY-MM-DD date", 1, 1),
        ("reading_progress", "completed_at is not a time", 1, 1),
    ]
    assert values(found.unknown_ids, "kind", "ids", "people") == [("book", 1, 1), ("scholar", 1, 1)]
    assert values(found.trend, "run_day", *counts) == [
        ("2026-12-12", 40, 3, 0, 0, 37, 0),
        ("2026-12-20", 48, 3, 1, 0, 44, 2),
    ]
    assert found.trend[-1].items() - found.totals.items() == {("run_day", "2026-12-20")}


def test_a_file_that_never_holds_still_is_counted_as_deferred(user, monkeypatch):
    publish = write_back.publish_batch

    def after_the_app(jobs):
        user.opened("calvin")
        return publish(jobs)

    monkeypatch.setattr(write_back, "publish_batch", after_the_app)
    run(user.path)
    found = read(user.path)
    assert values([found.totals, *found.trend], "deferred", "failed") == [(1, 0), (1, 0)]
