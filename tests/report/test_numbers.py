"""The report's numbers, against a count made from the files in plain Python."""

import json
import re
import shutil
import statistics
from collections import Counter, defaultdict
from itertools import product

import pytest

from amicus import catalog, demo
from amicus.profile import tokens
from tests.conftest import APP_DATABASES
from tests.helpers import NOW, User, ago
from tests.other_program import other_program
from tests.report.conftest import read, run, values
from tests.report.frames import figures_of

BOOKS, SCHOLARS = catalog.bundled().books, catalog.bundled().scholars
NAMES = {key: s.name for s in SCHOLARS.values() for key in (s.scholar_id, s.panel_key)}
YEAR = [f"2026-{month:02}" for month in range(1, 13)]
PHRASES = {
    "baseline": r"Studied \d+ chapter",
    "focus": "Recently focused on",
    "scholars": "Engages deeply with",
    "tradition": "Shows interest in",
    "journeys": "Completed |urrently on |Has begun a plan",
    "position": "Currently reading|Last read",
    "annotations": "Marks passages most in",
    "approach": "Often opens",
}


def rows(person, table, columns, where="1"):
    if not person.sql("SELECT 1 FROM sqlite_master WHERE name = ?", table):
        return []
    return person.sql(f"SELECT {columns} FROM {table} WHERE {where}")


def days_of(person):
    counts = "date(day) = day AND query_count > 0 AND day <= '2026-12-20'"
    return rows(person, "amicus_usage", "day, query_count", counts)


def months_of(person):
    months = Counter()
    for day, queries in days_of(person):
        months[day[:7]] += queries
    return months


def shown(count):
    return None if 0 < count < 5 else count


def enough(people_by_name):
    """Each name that has five people, with their number and that of their rows."""
    counts = [(name, len(set(rows)), len(rows)) for name, rows in people_by_name.items()]
    return sorted(count for count in counts if count[0] and count[1] >= 5)


def named(rows):
    return [row for row in rows if not row["is_folded"]]


@pytest.fixture(scope="module")
def app_fleet(tmp_path_factory):
    """Five copies of each file that the app wrote, so that no figure is withheld."""
    if not APP_DATABASES.is_dir():
        pytest.skip("the app's sample databases are not beside this checkout")
    folder = tmp_path_factory.mktemp("app-fleet")
    for name in ("fresh-v14", "fresh-v26", "newcomer", "reader-v14", "reader", "scholar"):
        for copy in range(5):
            shutil.copyfile(APP_DATABASES / f"{name}.db", folder / f"{name}-{copy}.db")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AMICUS_HOME", str(tmp_path_factory.mktemp("app-home")))
        run(folder)
        return folder, read(folder)


@pytest.fixture(scope="module")
def larger_demo(tmp_path_factory):
    """Enough people that scholars rise, and that a genre has both named and rare books."""
    demo.generate(folder := tmp_path_factory.mktemp("larger"), 150, as_of=NOW, opt_outs=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AMICUS_HOME", str(tmp_path_factory.mktemp("larger-home")))
        run(folder, write_back=False)
        return folder, read(folder)


@pytest.fixture(scope="module", params=["fleet", "app_fleet"])
def case(request):
    """The people who have a profile, and the report on them."""
    folder, found = request.getfixturevalue(request.param)
    people = [User(path) for path in folder.rglob("*.db") if "broken" not in path.name]
    off = "key = 'amicusEnabled' AND value = '0'"
    return [person for person in people if not rows(person, "user_preferences", "1", off)], found


def test_use_agrees_with_the_files(case):
    people, found = case
    used = [months for months in map(months_of, people) if months]
    assert values(found.months, "month", "askers", "queries", "is_partial") == [
        (month, askers, askers and sum(u[month] for u in used), month == "2026-12")
        for month in sorted(set(YEAR).union(*used))
        for askers in [shown(sum(month in u for u in used))]
    ]
    cohorts = {first: [u for u in used if min(u) == first] for first in YEAR}
    retention = values(found.retention, "first_month", "months_later", "people", "askers")
    assert {cell for cell in retention if cell[-1] is not None} <= {
        (first, later, shown(len(cohort)), shown(sum(month in u for u in cohort)))
        for first, cohort in cohorts.items()
        for later, month in enumerate(YEAR[YEAR.index(first) :])
    }
    assert retention
    for row, ((quota, near), month) in zip(
        found.quotas, product([(300, 240), (1500, 1200)], YEAR), strict=True
    ):
        totals = [u[month] for u in used if u[month] >= near]
        assert (row["quota"], row["month"], row["people"]) == (quota, month, shown(len(totals)))
        assert row["near_quota"] in (None, shown(sum(n < quota for n in totals)))
        assert row["at_quota"] in (None, shown(totals.count(quota)))
        assert row["past_quota"] in (None, shown(sum(n > quota for n in totals)))
    lately = [
        sum(n for day, n in days_of(p) if "2026-11-21" <= day <= "2026-12-20") for p in people
    ]
    assert found.totals["askers_30_days"] == sum(map(bool, lately)) > 0
    assert found.totals["queries_30_days"] == sum(lately)


def test_profiles_agree_with_the_files(case):
    people, found = case
    texts = [person.cached()[0] for person in people]
    lengths = list(map(tokens.count, texts))
    assert values([found.totals], "profiles", "thin", "median_tokens", "most_tokens") == [
        (
            len(texts),
            shown(sum(text.startswith("New to Companion Study") for text in texts)),
            statistics.median_low(lengths),
            max(lengths),
        )
    ]
    assert values(found.sections, "section", "profiles") == [
        (name, shown(sum(bool(re.search(phrase, text)) for text in texts)))
        for name, phrase in PHRASES.items()
    ]
    for low, high, count in values(found.tokens, "from_tokens", "to_tokens", "profiles"):
        assert count == sum(low <= length <= high for length in lengths) >= 5
    assert sum(row["profiles"] for row in found.tokens) == len(texts)


@pytest.mark.parametrize("case", ["fleet", "app_fleet", "larger_demo"], indirect=True)
@pytest.mark.slow
def test_books_and_genres_agree_with_the_files(case):
    people, found = case
    books, genres = defaultdict(list), defaultdict(list)
    for person in people:
        for (book,) in rows(person, "reading_progress", "book_id", "completed_at IS NOT NULL"):
            if book in BOOKS:
                books[BOOKS[book].name].append(person)
                genres[BOOKS[book].genre].append(person)
    assert sorted(values(named(found.genres), "genre", "readers", "chapters")) == enough(genres)
    by_books = sorted(values(named(found.books), "book", "readers", "chapters"))
    for (*shown_book, shown_chapters), (*book, chapters) in zip(
        by_books, enough(books), strict=True
    ):
        assert (shown_book, shown_chapters or chapters) == (book, chapters)
    for ranked in (values(named(found.books), "readers"), values(named(found.genres), "chapters")):
        assert ranked == sorted(ranked, reverse=True)


def test_scholars_agree_with_the_files(case):
    people, found = case
    opened, cited = defaultdict(list), defaultdict(list)
    is_open = "event_type IN ('panel_open', 'scholar_view')"
    for person in people:
        for given, panel in rows(person, "study_session_events", "scholar_id, panel_type", is_open):
            opened[NAMES.get(given or panel)].append(person)
        for (cell,) in rows(person, "amicus_messages", "citations_json", "role = 'assistant'"):
            for name in {NAMES.get(one.get("scholar_id")) for one in json.loads(cell or "[]")}:
                cited[name].append(person)
    by_opens = [row for row in named(found.scholars) if row["opens"]]
    assert sorted(values(by_opens, "scholar", "opened_by", "opens")) == enough(opened) != []
    assert values(by_opens, "opens") == sorted(values(by_opens, "opens"), reverse=True)
    assert {
        row["scholar"]: row["citations"] for row in named(found.scholars) if row["citations"]
    } == {name: answers for name, _, answers in enough(cited)}


@pytest.mark.parametrize("case", ["larger_demo"], indirect=True)
def test_rising_scholars_and_journeys_agree_with_the_files(case):
    people, found = case
    opened, journeys = defaultdict(set), defaultdict(list)
    is_journey = "plan_type = 'journey'"
    for person in people:
        for at, panel in person.sql(
            "SELECT started_at, panel_type FROM study_session_events"
            " JOIN study_sessions AS s ON s.id = session_id WHERE event_type = 'panel_open'"
        ):
            opened[NAMES.get(panel), at[:7]].add(person)
        plans = rows(person, "study_plans", "id, title, created_at, archived_at", is_journey)
        for plan, title, created, archived in plans:
            steps = rows(
                person, "study_plan_items", "item_num, completed_at", f"plan_id = '{plan}'"
            )
            is_idle = max(created, *(at for _, at in steps if at), "") < ago(days=30)
            left = [number for number, at in steps if not at and (archived or is_idle)]
            journeys[title].append(min(left, default=None))
    assert set(values(found.rising_scholars, "scholar", "opened_by_before", "opened_by")) == {
        (name, shown(before), now)
        for name in NAMES.values()
        for before, now in [(len(opened[name, "2026-10"]), len(opened[name, "2026-11"]))]
        if now > max(before, 4)
    }
    assert set(values(found.journeys, "journey", "started", "stopped", "median_step")) == {
        (title, len(attempts), len(stops), statistics.median_low(stops))
        for title, attempts in journeys.items()
        if len(stops := list(filter(None, attempts))) >= 5
    }
    assert found.rising_scholars and found.journeys


def test_health_and_trend_agree_with_the_runs(fleet):
    _, found = fleet
    counts = ("users", "opted_out", "failed", "deferred", "profiles", "rows_left_out")
    assert values([found.totals], *counts, "shortened") == [(36, 2, 1, 0, 33, 2, None)]
    assert [tuple(row.values()) for row in found.rows_left_out] == [
        ("amicus_usage", "day is not a YYYY-MM-DD date", 1, 1),
        ("reading_progress", "completed_at is not a time", 1, 1),
    ]
    assert values(found.unknown_ids, "kind", "ids", "people") == [("book", 1, 1), ("scholar", 1, 1)]
    assert values(found.trend, "run_day", *counts) == [
        ("2026-12-12", 25, 2, 0, 0, 23, 0),
        ("2026-12-20", 36, 2, 1, 0, 33, 2),
    ]
    assert found.trend[-1].items() - found.totals.items() == {("run_day", "2026-12-20")}


def test_queries_dated_after_as_of_count_in_no_figure():
    before = [(range(5), "2026-11-25", 3), (range(5), "2026-12-10", 240)]
    after = [(range(10), "2026-12-18", 60), (range(10), "2031-01-01", 1)]
    found = figures_of(10, asked=before + after, as_of=NOW.replace(day=10))
    assert found == figures_of(10, asked=before, as_of=NOW.replace(day=10))
    assert (found.months[-1]["queries"], found.quotas[-1]["near_quota"]) == (1200, 5)


def test_someone_who_opted_out_counts_so_while_the_app_has_their_file_open(user):
    run(user.read("job", 1).path)
    with other_program(user.prefers("amicusEnabled", "0").path):
        run(user.path)
    assert values([read(user.path).totals], "opted_out", "deferred") == [(1, 1)]


def test_a_file_that_the_app_has_open_is_counted_as_deferred(user):
    with other_program(user.path):
        run(user.path)
    found = read(user.path)
    assert values([found.totals, *found.trend], "deferred", "failed") == [(1, 0), (1, 0)]
