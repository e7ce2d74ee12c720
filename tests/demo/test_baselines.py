"""Other tests trust the baseline script, so it is held to the app's figures and worked cases."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

import amicus
from amicus import demo, times
from benchmarks import plain_loop
from tests.conftest import APP_DATABASES
from tests.demo.conftest import AS_OF, query

ROOT = Path(__file__).parents[2]


@pytest.fixture
def path(tmp_path):
    demo.create_app_file(tmp_path / "user.db")
    return tmp_path / "user.db"


@pytest.fixture
def con(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as con:
        yield con


def read(con, *visits):
    con.executemany("INSERT INTO reading_progress VALUES (?, ?, ?)", visits)


def command(module, folder):
    arguments = [sys.executable, "-m", f"benchmarks.{module}", folder, "--as-of", str(AS_OF)]
    done = subprocess.run(arguments, cwd=ROOT, stdout=subprocess.PIPE)
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize(
    "name", ["fresh-v14", "fresh-v26", "newcomer", "reader-v14", "reader", "scholar"]
)
def test_the_apps_files_give_the_expected_results(app_database, name):
    path = app_database(f"{name}.db")
    recorded = json.loads((APP_DATABASES / "expected.json").read_text(encoding="utf-8"))
    as_of, expected = times.parse(recorded["as_of"]), recorded["databases"][path.name]

    assert plain_loop.refresh(path, as_of)
    ((digest, stored, generated_at),) = query(
        path, "SELECT raw_signals_hash, raw_signals_json, generated_at FROM partner_profile_cache"
    )
    assert json.loads(stored) == expected["raw_signals"]
    assert digest == expected["raw_signals_hash"]
    assert generated_at == "2026-12-20T12:00:00.000Z"
    monthly = query(path, "SELECT * FROM amicus_usage_monthly ORDER BY month")
    assert monthly == [tuple(row.values()) for row in expected["usage_monthly"]]
    assert not plain_loop.refresh(path, as_of)


@pytest.mark.slow
def test_it_agrees_with_the_library_on_sample_users(sample, tmp_path):
    said = ""
    for original in sample[:23]:
        path = shutil.copyfile(original, tmp_path / original.name)
        plain_loop.refresh(path, AS_OF)
        stored = query(path, "SELECT * FROM partner_profile_cache")
        with amicus.open(path) as db:
            db.profile.generate(as_of=AS_OF, force=True)
        assert query(path, "SELECT * FROM partner_profile_cache") == stored
        said += stored[0][1]
    clauses = ("idle since", "next is", "Has begun a plan", "has also begun a plan", ", after ")
    assert [clause for clause in clauses if clause not in said] == []


def test_times_are_instants_cut_to_the_second_and_ties_are_broken(con):
    read(
        con,
        ("mark", 1, "2026-12-06T12:00:00.900Z"),
        ("mark", 2, "2026-12-06 12:00:00"),
        ("mark", 3, "2026-12-06T04:00:00.5-08:00"),
        ("john", 1, "2026-12-06T14:00:00+02:00"),
        ("john", 2, "2026-12-06T12:00:00"),
        ("john", 3, "2026-12-06T12:00:00.999999+00:00"),
        ("ruth", 1, "2026-11-20T11:59:59.9999Z"),
        ("ruth", 2, "2026-11-20 12:00:00"),
        ("ruth", 3, None),
        ("ruth", 4, "yesterday"),
    )
    found = plain_loop.signals(con, AS_OF)
    assert [tuple(visit.values()) for visit in found["recent_chapters"]] == [
        *((book, n, "2026-12-06 12:00:00") for book in ("john", "mark") for n in (3, 2, 1)),
        ("ruth", 2, "2026-11-20 12:00:00"),
        ("ruth", 1, "2026-11-20 11:59:59"),
    ]
    assert (found["total_chapters_read"], found["last_30_day_chapters"]) == (8, 7)
    assert found["current_focus"]["book_id"] == "john"
    assert plain_loop.signals(con, AS_OF + timedelta(seconds=1))["current_focus"] is None


def test_scholars_are_resolved_through_ids_and_panel_keys(con):
    con.executemany(
        "INSERT INTO study_session_events"
        " (session_id, timestamp_ms, event_type, scholar_id, panel_type) VALUES (1, 0, ?, ?, ?)",
        [
            ("panel_open", None, "net"),
            ("panel_open", None, "netbible"),
            ("panel_close", None, "net"),
            ("panel_open", None, "heb"),
            ("scholar_view", "mac", "calvin"),
            ("scholar_view", "a_stranger", None),
        ],
    )
    found = plain_loop.signals(con, AS_OF)
    top = [tuple(entry.values()) for entry in found["top_scholars_opened"]]
    assert top == [("netbible", 2), ("a_stranger", 1), ("macarthur", 1)]
    assert found["tradition_distribution"] == {"Evangelical": 1}


def test_journeys_are_ordered_by_time_and_then_title(con):
    journeys = [
        ("Twice", "2026-01-01", None, ["2026-01-02"]),
        ("Twice", "2026-01-01", None, ["2026-03-01"]),
        ("B", "2026-01-01", "2026-04-01", ["2026-02-01"]),
        ("A", "2026-01-01", None, ["2026-02-01T02:00:00+02:00"]),
        ("Without items", "2026-09-01", None, []),
        ("Archived", "2026-09-01", "2026-09-02", [None]),
        ("Untouched", "2026-05-01", None, [None]),
        ("Resumed", "2026-01-01", None, ["2026-05-01", None]),
    ]
    for plan_id, (title, created, archived, items) in enumerate(journeys):
        con.execute(
            "INSERT INTO study_plans VALUES (?, 'journey', '', ?, '', ?, ?)",
            (plan_id, title, created, archived),
        )
        con.executemany(
            "INSERT INTO study_plan_items VALUES (?, ?, '', '{}', NULL, ?)",
            [(plan_id, *item) for item in enumerate(items)],
        )
    found = plain_loop.signals(con, AS_OF)
    assert found["completed_journeys"] == ["A", "B", "Twice"]
    assert found["active_journey"] == "Resumed"


def test_months_are_utc_and_go_with_their_last_source_row(con, path):
    con.executescript("""
        INSERT INTO amicus_usage VALUES ('2026-01-30', 3), ('2026-01-31', 0), ('2026-03-01', 0);
        INSERT INTO amicus_threads (thread_id, title, created_at)
        VALUES ('t', '', '2026-02-01T01:00:00+02:00');
        INSERT INTO amicus_messages (message_id, thread_id, role, content, created_at) VALUES
        ('a', 't', 'user', '', '2026-01-31T23:59:59.9999Z'),
        ('b', 't', 'assistant', '', '2026-01-31T23:00:00-02:00');
    """)
    assert plain_loop.monthly_rows(con) == [
        ("2026-01", 3, 1, 3, 1, 0, 1),
        ("2026-02", 0, 0, 0, 0, 1, 0),
        ("2026-03", 0, 0, 0, 0, 0, 0),
    ]
    plain_loop.refresh(path, AS_OF)
    con.execute("DELETE FROM amicus_usage")
    assert plain_loop.refresh(path, AS_OF)
    assert query(path, "SELECT month FROM amicus_usage_monthly") == [("2026-01",), ("2026-02",)]


@pytest.mark.parametrize(
    ("visit", "seconds_later", "written"),
    [
        ("2025-01-01 00:00:00", -1, True),
        ("2025-01-01 00:00:00", 7 * 86_400, False),
        ("2025-01-01 00:00:00", 7 * 86_400 + 1, True),
        ("2026-12-20 12:00:00", 86_399, False),
        ("2026-12-20 12:00:00", 86_400, True),
    ],
)
def test_a_hit_needs_a_recent_row_that_is_still_true(con, path, visit, seconds_later, written):
    read(con, ("john", 1, visit))
    plain_loop.refresh(path, AS_OF)
    assert plain_loop.refresh(path, AS_OF + timedelta(seconds=seconds_later)) == written


def test_the_plain_loop_names_a_broken_file_and_goes_on(path):
    broken = path.with_name("broken.db")
    broken.write_text("not a database " * 100)
    code, summary = command("plain_loop", path.parent)
    assert (code, summary["users"], summary["written"], summary["unchanged"]) == (1, 2, 1, 0)
    assert [failure["path"] for failure in summary["failed"]] == [str(broken)]


def test_the_floor_commits_to_every_file(tmp_path):
    paths = demo.generate(tmp_path, 3, as_of=AS_OF)
    assert command("floor", tmp_path) == (0, {"users": 3, "written": 3})
    for path in paths:
        assert query(path, "SELECT generated_at FROM partner_profile_cache") == [(str(AS_OF),)]
