import shutil
import statistics
from datetime import timedelta

import pytest

import amicus
from amicus import catalog, demo, times
from amicus.demo import material
from amicus.sqlite.checks import APP_TABLES
from tests.demo.conftest import AS_OF, query

PHRASES = (
    "chapters total",
    "Recently focused on Romans",
    "Engages deeply with John Calvin",
    "Shows interest in Reformed perspectives",
    "currently on Covenant (4 of 6 steps done; next is Jeremiah 31)",
    "a plan on Romans (9 of 16 steps done; next is Romans 10)",
    "Currently reading Romans 9",
)


def column(paths, statement):
    return [value for path in paths for (value,) in query(path, statement)]


def prose(path, tmp_path, as_of=AS_OF):
    with amicus.open(shutil.copyfile(path, tmp_path / "copy.db")) as db:
        return db.profile.generate(as_of=as_of).prose


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("hours_later", [0, 20])
def test_the_first_user_has_every_section(tmp_path, seed, hours_later):
    (path,) = demo.generate(tmp_path / "demo", 1, as_of=AS_OF, seed=seed)
    text = prose(path, tmp_path, AS_OF + timedelta(hours=hours_later))
    assert [phrase for phrase in PHRASES if phrase not in text] == []


def test_the_optional_sections_would_say_something_of_the_first_user(sample, tmp_path):
    (rules := tmp_path / "rules.toml").write_text('optional_sections = ["annotations", "approach"]')
    with amicus.open(shutil.copyfile(sample[0], tmp_path / "copy.db"), rules=rules) as db:
        text = db.profile.generate(as_of=AS_OF).prose
    assert "Marks passages most in Psalms" in text
    assert "Often opens original-language notes" in text


@pytest.mark.parametrize("quota", [300, 1500])
def test_the_default_sample_has_someone_near_and_someone_at_each_quota(sample, quota):
    last_month = "SELECT total(query_count) FROM amicus_usage WHERE day LIKE '2026-11-%'"
    queries = column(sample[:25], last_month)
    assert quota in queries
    assert any(0.8 * quota <= count < quota for count in queries)


def test_most_have_consented_and_nobody_opts_out_unless_that_is_asked_for(sample, tmp_path):
    keys = column(sample, "SELECT key FROM user_preferences")
    assert set(keys) == {"amicus_opt_in_accepted_at"}
    assert 0.7 < len(keys) / len(sample) < 1
    paths = demo.generate(tmp_path, 25, as_of=AS_OF, opt_outs=True)
    switch = "SELECT value FROM user_preferences WHERE key = 'amicusEnabled'"
    assert column(paths, switch) == ["0", "0"]


def test_the_first_user_has_conversations_and_months_of_usage(sample):
    with amicus.open(sample[0]) as db:
        threads = db.chats.list_threads()
        replies = [db.chats.list_messages(thread.thread_id)[-1] for thread in threads]
    assert len(threads) >= 5
    assert sum(thread.pinned for thread in threads) == 1
    assert all(reply.citations and reply.follow_ups for reply in replies)
    assert len(query(sample[0], "SELECT DISTINCT substr(day, 1, 7) FROM amicus_usage")) >= 6


def test_the_second_is_a_newcomer_and_the_third_a_free_reader(sample, tmp_path):
    assert prose(sample[1], tmp_path).startswith("New to Companion Study")
    assert "Recently focused on 1 Samuel" in prose(sample[2], tmp_path)
    assert query(sample[2], "SELECT count(*) FROM study_session_events") == [(0,)]


def test_sizes_have_a_long_tail(sample):
    total = " + ".join(f"(SELECT count(*) FROM {table})" for table in APP_TABLES)
    rows = column(sample, f"SELECT {total}")
    assert 200 < statistics.mean(rows) < 700
    assert statistics.median(rows) < statistics.mean(rows) / 2
    assert max(rows) > 5 * statistics.mean(rows)


def test_visits_fall_in_every_hour_and_many_users_have_lapsed(sample):
    hours = column(sample, "SELECT DISTINCT strftime('%H', completed_at) FROM reading_progress")
    assert len(set(hours)) == 24
    latest = column(sample, "SELECT coalesce(max(completed_at), '') FROM reading_progress")
    lapsed = sum(visit < times.to_app(AS_OF - timedelta(days=14)) for visit in latest)
    assert 0.3 < lapsed / len(sample) < 0.8


@pytest.mark.parametrize(
    ("table", "time"),
    [
        ("reading_progress", "completed_at"),
        ("study_sessions", "ended_at"),
        ("study_depth", "first_opened_at"),
        ("study_plans", "archived_at"),
        ("study_plan_items", "completed_at"),
        ("user_notes", "created_at"),
        ("bookmarks", "created_at"),
        ("verse_highlights", "created_at"),
        ("amicus_messages", "created_at"),
        ("amicus_usage", "day"),
    ],
)
def test_nothing_is_dated_after_as_of(sample, table, time):
    latest = max(filter(None, column(sample, f"SELECT max({time}) FROM {table}")))
    assert times.parse(latest) <= AS_OF


def test_files_are_consistent(sample):
    for path in sample:
        assert query(path, "PRAGMA foreign_key_check") == []
        events = query(
            path, "SELECT event_type, panel_type, scholar_id FROM study_session_events ORDER BY id"
        )
        panels = [panel for _, panel, _ in events[::2]]
        assert events == [(e, p, None) for p in panels for e in ("panel_open", "panel_close")]


def test_the_material_is_in_the_catalog():
    scholars = catalog.bundled().scholars
    known = {*scholars, *(scholar.panel_key for scholar in scholars.values())}
    assert set(material.GENERAL_SCHOLARS).union(*material.BOOK_SCHOLARS.values()) <= known
    assert known.isdisjoint(material.OTHER_PANELS)
    assert {*material.BOOK_SCHOLARS, *material.POPULAR_BOOKS} <= material.books().keys()
    for plan in (*material.JOURNEYS.values(), *material.OTHER_PLANS):
        assert all(chapter in material.books()[chapter.book_id] for chapter in plan.chapters)
