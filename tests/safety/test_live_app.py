"""Beside an app that has the file open."""

import sqlite3
from contextlib import closing, contextmanager

import pytest

import amicus
from amicus.engine.steps import STEPS
from amicus.fleet import extraction
from amicus.fleet.building import build
from amicus.fleet.write_back import write_back
from amicus.userfile import publish
from amicus.userfile.targets import TARGETS
from tests.helpers import NOW, User, ago, opened, refresh
from tests.safety import files, races
from tests.safety.processes import locked
from tests.safety.races import SAVE_A_TOPIC, never_still

HISTORY = ("reading_progress", "study_session_events", "study_plan_items", "study_plans")
COUNT_A_QUERY = "UPDATE amicus_usage SET query_count = query_count + 1"


@contextmanager
def between_extraction_and_write_back(source):
    with opened(source) as fleet:
        extraction.extract(fleet)
        build(fleet, *STEPS)
        yield fleet
        write_back(fleet, TARGETS)


def clear_history(user):
    for table in (*HISTORY, "amicus_threads", "amicus_usage"):
        user.sql(f"DELETE FROM {table}")


def test_an_app_that_writes_to_other_tables_loses_nothing_and_does_not_stop_us(reader):
    tally = races.race(reader, "other", lambda t: t.written == 3 or t.runs > 30, pause=races.STEADY)

    assert (tally.lost, tally.refused, tally.failures, tally.written) == (0, 0, [], 3)
    assert tally.writes and len(tally.holds) >= 3


@pytest.mark.parametrize("timeout", [races.SHIPPED, races.WAITING])
def test_an_app_that_keeps_changing_our_sources_is_left_to_it(reader, timeout):
    tally = races.race(reader, "sources", lambda t: t.deferred == 2 or t.runs > 30, timeout=timeout)

    assert (tally.lost, tally.stale, tally.failures, tally.deferred) == (0, 0, [], 2)


def test_the_race_catches_a_write_back_that_does_not_look_again(reader, monkeypatch):
    monkeypatch.setattr(publish, "_current", lambda connection, update: update.before)

    assert races.race(reader, "sources", lambda t: t.written == 3, pause=races.STEADY).stale


@pytest.mark.parametrize("statement", [COUNT_A_QUERY, SAVE_A_TOPIC], ids=["source", "other table"])
def test_a_file_that_never_holds_still_is_deferred_to_the_next_run(reader, cli, statement):
    User(reader.path.with_name("other.db"))

    with never_still(reader, statement):
        result = cli("run", reader.path.parent, "--as-of", NOW, "--json", "--no-history")

    assert (result.code, result.json["failed"], result.json["written"]) == (0, [], 1)
    assert (result.json["deferred"], result.json["deferred_files"]) == (1, [str(reader.path)])
    assert (reader.cached(), reader.months()) == (None, [])
    report = refresh(reader.path.parent).report
    assert (report.written, report.deferred) == ({"user.db"}, [])
    [(counted,)] = reader.sql("SELECT query_count FROM amicus_usage WHERE day = '2026-12-01'")
    assert reader.cached() and reader.months()[-1][1] == counted


def test_a_call_on_a_file_that_never_holds_still_returns_its_result_unstored(reader):
    with never_still(reader):
        profile = reader.profile()

    assert (profile.stored, profile.cache_hit, reader.cached()) == (False, False, None)
    later = reader.profile()
    assert (later.stored, later.prose, reader.cached()[0]) == (True, profile.prose, profile.prose)


def test_the_run_waits_for_an_app_that_holds_the_write_lock_for_two_seconds(reader):
    bookmark = "BEGIN IMMEDIATE; INSERT INTO bookmarked_topics (topic_id) VALUES ('grace')"
    with (
        locked(reader.path, bookmark) as commit_in,
        between_extraction_and_write_back(reader.path) as fleet,
    ):
        commit_in(2)

    assert (fleet.outcome().written, fleet.outcome().failed) == ({"user.db"}, {})
    assert reader.sql("SELECT topic_id FROM bookmarked_topics") == [("grace",)]


def test_history_cleared_while_we_wait_for_the_lock_does_not_come_back(reader):
    clearing = "BEGIN IMMEDIATE;" + "".join(f"DELETE FROM {table};" for table in HISTORY)
    with locked(reader.path, clearing) as commit_in, between_extraction_and_write_back(reader.path):
        commit_in(0.5)

    assert reader.cached()[0].startswith("New to Companion Study")


@pytest.mark.parametrize(
    ("journal", "statement"),
    [
        ("WAL", "BEGIN IMMEDIATE"),
        ("DELETE", "BEGIN EXCLUSIVE"),
        ("DELETE", "BEGIN; SELECT * FROM user_notes"),
    ],
)
def test_a_file_that_stays_locked_fails_by_name_and_the_rest_are_written(
    reader, short_lock_wait, journal, statement
):
    reader.sql(f"PRAGMA journal_mode = {journal}")
    User(reader.path.with_name("other.db"))
    before = reader.dump()

    with locked(reader.path, statement):
        report = refresh(reader.path.parent).report

    assert report.failed == {"user.db": "locked by another program for more than 0.2 seconds"}
    assert (report.written, reader.dump()) == ({"other.db"}, before)
    assert refresh(reader.path.parent).report.written == {"user.db"}


@pytest.mark.parametrize("app_stays_open", [False, True])
def test_history_cleared_after_extraction_never_comes_back(reader, app_stays_open):
    refresh(reader.path)
    reader.read("john", 1).used("2026-12-19", 1)

    with closing(sqlite3.connect(reader.path)) as app:
        if app_stays_open:  # The clearing is then in the WAL alone.
            app.execute("SELECT * FROM user_notes").fetchall()
        with between_extraction_and_write_back(reader.path) as fleet:
            clear_history(reader)

    assert fleet.outcome().failed == {}
    assert "romans" not in str(reader.cached()).lower()
    assert reader.months() == []
    after = refresh(reader.path)
    assert after.table("profile_signals")["total_chapters_read"].to_list() == [0]
    assert after.table("monthly_usage").is_empty()


def test_without_the_second_look_cleared_history_would_come_back(reader, monkeypatch):
    monkeypatch.setattr(publish, "_current", lambda connection, update: update.before)

    with between_extraction_and_write_back(reader.path):
        clear_history(reader)

    assert "Romans" in reader.cached()[0]


def test_a_section_hidden_after_extraction_stays_hidden(reader):
    with between_extraction_and_write_back(reader.path), amicus.open(reader.path) as db:
        db.profile.hide("scholars", as_of=NOW)

    assert "Engages deeply" not in reader.cached()[0]
    assert reader.profile().hidden_sections == ("scholars",)
    assert len(reader.months()) == 2


def test_a_file_replaced_after_extraction_gets_its_own_profile(reader, tmp_path):
    restored = User(tmp_path / "backup.db").read("ruth", 1, 2, 3, at=ago(days=2))

    with between_extraction_and_write_back(reader.path):
        restored.path.replace(reader.path)

    assert "Recently focused on Ruth" in reader.cached()[0]


@pytest.mark.parametrize(
    ("accident", "cause"),
    [
        (lambda path: path.unlink(), "no such file"),
        (lambda path: path.chmod(0o444), "the file is read-only"),
        (lambda path: path.write_bytes(b"x" * 999), "not a SQLite database (or it is encrypted)"),
    ],
)
def test_a_file_lost_after_extraction_is_listed_and_the_rest_are_written(reader, accident, cause):
    files.reader(reader.path.with_name("other.db"))

    with between_extraction_and_write_back(reader.path.parent) as fleet:
        accident(reader.path)
        left = reader.path.exists() and reader.path.read_bytes()

    assert (fleet.outcome().failed, fleet.outcome().written) == ({"user.db": cause}, {"other.db"})
    assert (reader.path.exists() and reader.path.read_bytes()) == left


def test_a_second_name_for_a_live_file_is_never_written(reader, tmp_path):
    # Each name has a WAL of its own, and neither knows what the other holds.
    backup = tmp_path / "backup.db"
    backup.hardlink_to(reader.path)
    note = "INSERT INTO user_notes (verse_ref, note_text) VALUES ('john 1', zeroblob(20000))"

    with locked(reader.path, note):
        report = refresh(backup).report

    assert files.integrity(reader.path) == "ok"
    assert "hard link" in report.failed["backup.db"]
