"""The manual's queries, run by `amicus sql`, against counts made from the files in plain Python."""

import json
from collections import Counter, defaultdict
from statistics import mean

import pytest

from amicus import catalog, demo
from tests.helpers import NOW, User, ago, refresh
from tests.manual import examples

USE, CITED, ASKING, COHORTS, RISING, QUOTA, ABANDONED = examples("docs/warehouse.md", "sql")
SCHOLARS = {
    key: scholar.scholar_id
    for scholar in catalog.bundled().scholars.values()
    for key in (scholar.panel_key, scholar.scholar_id)
}
MONTHS = [f"{year}-{month:02}" for year in range(2020, 2027) for month in range(1, 13)]
ACTIVITY = {
    "chapters": "SELECT completed_at, 1 FROM reading_progress",
    "notes": "SELECT created_at, 1 FROM user_notes",
    "bookmarks": "SELECT created_at, 1 FROM bookmarks",
    "highlights": "SELECT created_at, 1 FROM verse_highlights",
    "steps": "SELECT completed_at, 1 FROM study_plan_items",
    "messages": "SELECT created_at, 1 FROM amicus_messages WHERE role = 'user'",
    "queries": "SELECT day, query_count FROM amicus_usage",
}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder, home = tmp_path_factory.mktemp("fleet"), tmp_path_factory.mktemp("fleet-home")
    demo.generate(folder, 30, as_of=NOW)
    User(folder / "on-course.db").used("2026-12-01", 100).used("2026-12-20", 94)
    User(folder / "just-short.db").used("2026-11-30", 100).used("2026-12-01", 193)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AMICUS_HOME", str(home))
        refresh(folder)
    return folder, home


@pytest.fixture
def people(fleet):
    return {path.name: User(path) for path in fleet[0].glob("*.db")}


@pytest.fixture
def ask(fleet, cli, monkeypatch):
    def rows(query):
        outcome = cli("sql", fleet[0], "--query", query, "--json")
        assert (outcome.code, outcome.err) == (0, "")
        assert outcome.json
        return [tuple(row.values()) for row in outcome.json]

    monkeypatch.setenv("AMICUS_HOME", str(fleet[1]))
    return rows


def opens_of(person):
    """The month and the scholar of each open."""
    events = person.sql(
        "SELECT started_at, coalesce(scholar_id, panel_type) FROM study_session_events"
        " JOIN study_sessions AS s ON s.id = session_id"
        " WHERE event_type IN ('panel_open', 'scholar_view')"
    )
    return [(at[:7], SCHOLARS[key]) for at, key in events if key in SCHOLARS]


def months_of(person):
    """What they did in each month from their first on, quiet ones too."""
    done = defaultdict(Counter)
    for kind, query in ACTIVITY.items():
        for at, count in person.sql(query):
            if at and count:
                done[at[:7]][kind] += count
    for month, _ in opens_of(person):
        done[month]["opens"] += 1
    first = min(done, default="9999")
    return {month: done[month] for month in MONTHS if month >= first}


def test_use_by_month(ask, people):
    used = defaultdict(list)
    for person in people.values():
        for month, done in months_of(person).items():
            if done["queries"]:
                used[month].append(done["queries"])
    assert ask(USE) == [(month, len(used[month]), sum(used[month])) for month in sorted(used)]


def test_scholars_cited_to_people_who_open_others(ask, people):
    cited = defaultdict(list)
    for key, person in people.items():
        opens = Counter(scholar for _, scholar in opens_of(person))
        top = sorted(opens, key=lambda scholar: (-opens[scholar], scholar))[:5]
        for (cell,) in person.sql("SELECT citations_json FROM amicus_messages"):
            named = {SCHOLARS.get(one.get("scholar_id")) for one in json.loads(cell or "[]")}
            for scholar in named - {None, *top}:
                cited[scholar].append(key)
    rows = [(scholar, len(set(keys)), len(keys)) for scholar, keys in cited.items()]
    assert ask(CITED) == sorted(rows, key=lambda row: (-row[1], row[0]))


def test_asking_is_held_against_reading_in_every_month_even_a_quiet_one(ask, people):
    months = [done for person in people.values() for done in months_of(person).values()]
    assert Counter() in months
    assert ask(ASKING) == [
        (asked, len(group), *(pytest.approx(mean(done[kind] for done in group)) for kind in kinds))
        for asked in (False, True)
        for group in [[done for done in months if bool(done["queries"]) == asked]]
        for kinds in [("chapters", "notes")]
    ]


def test_retention_by_cohort(ask, people):
    cells = defaultdict(list)
    for months in map(months_of, people.values()):
        for later, done in enumerate(months.values()):
            cells[min(months), later].append(bool(done))
    assert ask(COHORTS) == [(*cell, len(cells[cell]), sum(cells[cell])) for cell in sorted(cells)]


def test_rising_scholars(ask, people):
    opens = Counter(each for person in people.values() for each in opens_of(person))
    rows = {(s, opens["2026-10", s], opens["2026-11", s]) for s in SCHOLARS.values()}
    rising = [row for row in rows if row[2] > row[1]]
    assert ask(RISING) == sorted(rising, key=lambda row: (row[1] - row[2], row[0]))


def test_who_is_on_course_to_reach_the_quota(ask, people):
    used = {key: months_of(p).get("2026-12", Counter())["queries"] for key, p in people.items()}
    rows = [(key, n, n * 31 // 20) for key, n in used.items() if n / 20 * 31 >= 300]
    assert ask(QUOTA) == sorted(rows, key=lambda row: (-row[2], row[0]))
    assert ("on-course.db", 194, 300) in rows


def test_where_journeys_are_abandoned(ask, people):
    stops = Counter()
    plans = "SELECT id, source_id, created_at, archived_at FROM study_plans WHERE plan_type = ?"
    items = "SELECT completed_at FROM study_plan_items WHERE plan_id = ? ORDER BY item_num"
    for person in people.values():
        for plan, journey, created, archived in person.sql(plans, "journey"):
            done = [at for (at,) in person.sql(items, plan)]
            if None in done and (archived or max(filter(None, [created, *done])) < ago(days=30)):
                stops[journey, done.index(None) + 1] += 1
    rows = [(*stop, count) for stop, count in stops.items()]
    assert ask(ABANDONED) == sorted(rows, key=lambda row: (-row[2], *row[:2]))
