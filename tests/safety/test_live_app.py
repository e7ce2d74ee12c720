"""Beside an app that has the file open."""

import sqlite3
from contextlib import closing, contextmanager

import pytest

import amicus
from amicus import limits
from amicus.fleet import warehouse
from amicus.fleet.refresh import Options, Refresh
from amicus.userfile import publish
from tests.helpers import NOW, User, ago, refresh
from tests.safety import files, races
from tests.safety.processes import locked

HISTORY = ("reading_progress", "study_session_events", "study_plan_items", "study_plans")


@contextmanager
def between_extraction_and_write_back(source):
    with Refresh(source, Options(NOW), on_wait=print) as run:
        for table in warehouse.TABLES:
            run.build(table)
        yield run
        run.write_back()


def clear_history(user):
    for table in (*HISTORY, "amicus_threads", "amicus_usage"):
        user.sql(f"DELETE FROM {table}")


@pytest.fixture
def slow_machine(monkeypatch):
    """A loaded machine may need more than the real limit."""
    monkeypatch.setattr(limits, "LAST_RESORT_SECONDS", 30)


def test_an_app_that_writes_to_other_tables_loses_nothing_and_never_stops_us(reader, slow_machine):
    tally = races.race(reader, "other", until=lambda tally: tally.runs == 3)

    assert (tally.lost, tally.failures, tally.last_resorts) == (0, [], [])
    assert tally.writes and len(tally.holds) >= 3


def test_an_app_that_keeps_changing_our_sources_gets_the_last_resort(reader, slow_machine):
    tally = races.race(reader, "sources", until=lambda t: len(t.last_resorts) >= 2 or t.runs > 30)

    assert (tally.lost, tally.stale, tally.failures) == (0, 0, [])
    assert len(tally.last_resorts) == 2


def test_the_race_catches_a_write_back_that_does_not_look_again(reader, monkeypatch):
    monkeypatch.setattr(publish, "_current", lambda connection, update: update.before)

    assert races.race(reader, "sources", until=lambda tally: tally.runs == 3).stale


def test_a_file_too_slow_for_the_last_resort_fails_by_name(reader, monkeypatch):
    monkeypatch.setattr(limits, "LAST_RESORT_SECONDS", 0)

    tally = races.race(reader, "sources", until=lambda tally: tally.failures or tally.runs > 30)

    assert tally.failures == ["kept changing while it was read; try when the app is idle"]
    assert (tally.lost, tally.stale, tally.last_resorts) == (0, 0, [])


def test_a_large_file_is_not_read_again_under_the_lock_for_longer_than_the_limit(
    reader, monkeypatch
):
    monkeypatch.setattr(limits, "LAST_RESORT_SECONDS", 0)
    reader.opened("calvin", 5_000)

    tally = races.race(reader, "other", until=lambda tally: tally.failures or tally.runs > 10)

    assert tally.failures == ["kept changing while it was read; try when the app is idle"]


def test_the_run_waits_for_an_app_that_holds_the_write_lock_for_two_seconds(reader):
    bookmark = "BEGIN IMMEDIATE; INSERT INTO bookmarked_topics (topic_id) VALUES ('grace')"
    with (
        locked(reader.path, bookmark) as commit_in,
        between_extraction_and_write_back(reader.path) as run,
    ):
        commit_in(2)

    assert (run.report.written, run.report.failed) == ({"user.db"}, {})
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
        with between_extraction_and_write_back(reader.path) as run:
            clear_history(reader)

    assert run.report.failed == {}
    assert "romans" not in str(reader.cached()).lower()
    assert reader.months() == []
    after = refresh(reader.path)
    assert after.warehouse["profile_signals"]["total_chapters_read"].to_list() == [0]
    assert after.warehouse["monthly_usage"].is_empty()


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

    with between_extraction_and_write_back(reader.path.parent) as run:
        accident(reader.path)
        left = reader.path.exists() and reader.path.read_bytes()

    assert (run.report.failed, run.report.written) == ({"user.db": cause}, {"other.db"})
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
