"""Beside an app that writes, or holds a lock, while we run."""

import sqlite3
import time
from contextlib import ExitStack, closing, contextmanager

import pytest
import time_machine

import amicus
from amicus import limits
from amicus.fleet import run
from amicus.sqlite import locks
from amicus.userfile import publish
from tests.helpers import NOW, Run, User, ago, opened, refresh
from tests.safety import files, races
from tests.safety.processes import locked
from tests.safety.races import SAVE_A_TOPIC, never_still

HISTORY = ("reading_progress", "study_session_events", "study_plan_items", "study_plans")
COUNT_A_QUERY = "UPDATE amicus_usage SET query_count = query_count + 1"
WAITS = {"timeout": races.WAITING, "app_waits": True}


@contextmanager
def between_extraction_and_write_back(source, **options):
    with opened(source, **options) as step:
        run.refresh(*step, ["user_files"])
        yield
        run.refresh(*step, read_files=False)


@pytest.fixture
def no_second_look(monkeypatch):
    """For controls: write-back trusts that the file is as it was read."""
    monkeypatch.setattr(publish, "_read_again", lambda handle, update, _: update.state.stored)


def clear_history(user):
    for table in (*HISTORY, "amicus_threads", "amicus_usage"):
        user.sql(f"DELETE FROM {table}")


def test_the_shipped_app_meets_no_lock_of_a_default_run(reader):
    tally = races.race(reader, "other", lambda t: t.runs == 2)

    assert (tally.refused, tally.lost, tally.failures, tally.holds) == (0, 0, [], [])
    assert tally.writes and tally.deferred == 2


def test_an_app_that_waits_and_writes_to_other_tables_loses_nothing_and_does_not_stop_us(reader):
    tally = races.race(
        reader, "other", lambda t: t.written == 2 or t.runs > 30, pause=races.STEADY, **WAITS
    )

    assert (tally.lost, tally.refused, tally.failures, tally.written) == (0, 0, [], 2)
    assert tally.writes and len(tally.holds) >= 2


@pytest.mark.parametrize("timeout", [races.SHIPPED, races.WAITING])
def test_an_app_that_keeps_changing_our_sources_is_left_to_it(reader, timeout):
    tally = races.race(
        reader, "sources", lambda t: t.deferred or t.runs > 30, timeout=timeout, app_waits=True
    )

    assert (tally.lost, tally.stale, tally.failures, tally.deferred) == (0, 0, [], 1)


def test_the_race_catches_a_write_back_that_does_not_look_again(reader, no_second_look):
    # The first run may read before the app's first write, and the app may stop before it sees
    # what the last one published. So there are two runs in between.
    assert races.race(
        reader, "sources", lambda t: t.written == 4, pause=races.STEADY, **WAITS
    ).stale


@pytest.mark.parametrize("statement", [COUNT_A_QUERY, SAVE_A_TOPIC], ids=["source", "other table"])
@pytest.mark.slow
def test_a_file_that_the_app_keeps_writing_to_is_deferred_to_the_next_run(reader, cli, statement):
    User(reader.path.with_name("other.db"))

    with never_still(reader, statement):
        result = cli(
            "run", reader.path.parent, "--as-of", NOW, "--json", "--no-history", "--app-waits"
        )

    assert (result.code, result.json["failed"], result.json["written"]) == (0, [], 1)
    assert (result.json["deferred"], result.json["deferred_files"]) == (1, [str(reader.path)])
    assert result.json["deferred_because"] == ["the file kept changing"]
    assert (reader.cached(), reader.months()) == (None, [])
    report = refresh(reader.path.parent).report
    assert (report.written.keys(), report.deferred) == ({"user.db"}, {})
    [(counted,)] = reader.sql("SELECT query_count FROM amicus_usage WHERE day = '2026-12-01'")
    assert reader.cached() and reader.months()[-1][1] == counted


def test_a_call_on_a_file_that_the_app_keeps_writing_to_returns_its_result_unstored(
    reader, monkeypatch
):
    monkeypatch.setenv("AMICUS_APP_WAITS", "1")
    with never_still(reader):
        profile = reader.profile()

    assert (profile.stored, profile.cache_hit, reader.cached()) == (False, False, None)
    assert profile.why_not_stored == "the file kept changing"
    later = reader.profile()
    assert (later.stored, later.prose, reader.cached()[0]) == (True, profile.prose, profile.prose)


@pytest.mark.slow
def test_the_run_waits_for_an_app_that_holds_the_write_lock_for_a_while(reader):
    bookmark = "BEGIN IMMEDIATE; INSERT INTO bookmarked_topics (topic_id) VALUES ('grace')"
    with (
        locked(reader.path, bookmark) as commit_in,
        between_extraction_and_write_back(reader.path, app_waits=True),
    ):
        commit_in(2)

    report = Run(reader.path).report
    assert (report.written.keys(), report.failed) == ({"user.db"}, {})
    assert reader.sql("SELECT topic_id FROM bookmarked_topics") == [("grace",)]


def test_history_cleared_while_we_wait_for_the_lock_does_not_come_back(reader):
    clearing = "BEGIN IMMEDIATE;" + "".join(f"DELETE FROM {table};" for table in HISTORY)
    with (
        locked(reader.path, clearing) as commit_in,
        between_extraction_and_write_back(reader.path, app_waits=True),
    ):
        commit_in(1)

    assert reader.cached()[0].startswith("New to Companion Study")


@pytest.mark.parametrize(
    ("journal", "statement", "step"),
    [
        ("DELETE", "BEGIN EXCLUSIVE; PRAGMA user_version = 1", "read"),
        ("WAL", "BEGIN IMMEDIATE", "write"),
        ("DELETE", "BEGIN; SELECT * FROM user_notes", "write"),
    ],
)
@pytest.mark.slow
def test_six_files_that_stay_locked_fail_by_name_and_cost_one_wait_after_the_others(
    reader, monkeypatch, journal, statement, step
):
    reader.sql(f"PRAGMA journal_mode = {journal}")
    six = [files.copy(reader.path, reader.path.with_name(f"{n}.db")) for n in range(6)]
    before, waits, opens, connect = files.contents(six[0]), [], [], sqlite3.connect

    def attempts(timeout, *_):  # Moves the clock in place of waiting.
        yield False
        waits.append((timeout, sum("user.db" in name for name in opens)))
        clock.shift(timeout)
        yield True

    with ExitStack() as stack:
        for path in six:
            stack.enter_context(locked(path, statement))
        clock = stack.enter_context(time_machine.travel(time.time()))
        patch = stack.enter_context(monkeypatch.context())
        patch.setattr(locks, "attempts", attempts)
        patch.setattr(sqlite3, "connect", lambda db, **kw: opens.append(db) or connect(db, **kw))
        report = refresh(reader.path.parent, app_waits=True).report

    [(longest, opens_of_the_last_file)] = [wait for wait in waits if wait[0] > 1]
    assert longest <= limits.LOCK_WAIT_SECONDS
    assert opens_of_the_last_file >= {"read": 1, "write": 2}[step]
    cause = "locked by another program for more than 10 seconds"
    assert report.failed == {path.name: cause for path in six}
    assert report.written.keys() == {"user.db"}
    assert list(map(files.contents, six)) == [before] * 6
    assert refresh(reader.path.parent).report.written.keys() == {path.name for path in six}


@pytest.mark.parametrize("app_stays_open", [False, True])
def test_history_cleared_after_extraction_never_comes_back(reader, app_stays_open):
    refresh(reader.path)
    reader.read("john", 1).used("2026-12-19", 1)

    with closing(sqlite3.connect(reader.path)) as app:
        if app_stays_open:  # The clearing is then in the WAL alone.
            app.execute("SELECT * FROM user_notes").fetchall()
        with between_extraction_and_write_back(reader.path):
            clear_history(reader)

    assert Run(reader.path).report.failed == {}
    assert "romans" not in str(reader.cached()).lower()
    assert reader.months() == []
    after = refresh(reader.path)
    assert after.table("profile_signals")["total_chapters_read"].to_list() == [0]
    assert after.table("monthly_usage").is_empty()


def test_without_the_second_look_cleared_history_would_come_back(reader, no_second_look):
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


def test_files_lost_after_extraction_are_listed_and_the_rest_are_written(reader):
    gone, read_only, garbled = (files.reader(reader.path.with_name(f"{n}.db")).path for n in "abc")

    with between_extraction_and_write_back(reader.path.parent):
        gone.unlink()
        read_only.chmod(0o444)
        garbled.write_bytes(b"x" * 999)
        left = read_only.read_bytes(), garbled.read_bytes()

    report = Run(reader.path.parent).report
    assert report.failed == {
        "a.db": "no such file",
        "b.db": "the file is read-only",
        "c.db": "not a SQLite database (or it is encrypted)",
    }
    assert report.written.keys() == {"user.db"}
    assert not gone.exists() and (read_only.read_bytes(), garbled.read_bytes()) == left


def test_a_second_name_for_a_live_file_is_never_written(reader, tmp_path):
    # Each name has a WAL of its own, and neither knows what the other holds.
    backup = tmp_path / "backup.db"
    backup.hardlink_to(reader.path)
    note = "INSERT INTO user_notes (verse_ref, note_text) VALUES ('john 1', zeroblob(20000))"

    with locked(reader.path, note):
        report = refresh(backup).report

    assert files.integrity(reader.path) == "ok"
    assert "hard link" in report.failed["backup.db"]
