"""The app does not wait for locks, so ours are few and hold nothing but the write."""

import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from threading import Barrier

import pytest

import amicus
from amicus.settings import Settings
from amicus.sqlite import checkpoint, transactions
from amicus.sqlite.connection import Connection
from amicus.userfile import publish
from amicus.userfile.extract import read_state
from tests.helpers import NOW, refresh
from tests.other_program import other_program
from tests.safety import kills, lock_times, races
from tests.safety.races import SAVE_A_TOPIC, never_still

PHRASES = {
    "baseline": "chapters total",
    "focus": "Recently focused",
    "scholars": "Engages deeply",
    "tradition": "Shows interest",
    "journeys": "Abraham",
    "position": "Currently reading",
}
WRITERS = {"amicus.sqlite", "amicus.userfile.stored"}
WAYS_IN = {"run": lambda user: refresh(user.path), "call": lambda user: user.profile()}
DAILY_PROMPT = "INSERT INTO amicus_daily_prompt_cache VALUES (1, '', '', 'Calvin?', 'Calvin', '')"


@pytest.fixture(autouse=True)
def app_waits(monkeypatch):
    """Or a file that the app has open would not be written at all."""
    monkeypatch.setenv("AMICUS_APP_WAITS", "1")


@contextmanager
def watching_the_lock():
    """What is read from a file, and which of our modules are called, under a write lock."""
    reads, modules = set(), set()

    def on_access(action, first, second, *_):
        if action == sqlite3.SQLITE_READ:
            reads.add(first)
        elif action == sqlite3.SQLITE_PRAGMA:
            reads.add(f"PRAGMA {first}")
        return sqlite3.SQLITE_OK

    def on_call(frame, event, _):
        if event == "call" and (module := frame.f_globals["__name__"]).startswith("amicus"):
            modules.add("amicus.sqlite" if module.startswith("amicus.sqlite.") else module)

    class Watched(sqlite3.Connection):
        def execute(self, statement, *parameters):
            cursor = super().execute(statement, *parameters)
            if statement in ("BEGIN IMMEDIATE", "COMMIT"):
                self.set_authorizer(on_access if self.in_transaction else None)
                sys.setprofile(on_call if self.in_transaction else None)
            return cursor

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Watched))
        patch.setattr(checkpoint, "empty_wal", lambda handle, **options: False)
        try:
            yield reads, modules
        finally:
            sys.setprofile(None)


@pytest.mark.parametrize("way_in", WAYS_IN)
@pytest.mark.parametrize("scene", [kills.first_run, kills.later_run])
def test_nothing_is_read_or_computed_under_the_write_lock(tmp_path, scene, way_in):
    user = scene(tmp_path / "user.db")

    with other_program(user.path) as app:
        app(SAVE_A_TOPIC)  # So that the file has to be read again before the write.
        with watching_the_lock() as (reads, modules):
            WAYS_IN[way_in](user)

    assert modules == WRITERS and user.cached()
    # SQLite itself reads the row that it replaces, and what a migration makes or changes.
    own = {"PRAGMA data_version", "partner_profile_cache"}
    migrating = ("sqlite_", "amicus_pipeline_", "amicus_usage_monthly")
    assert all(scene is kills.first_run and name.startswith(migrating) for name in reads - own)


def test_the_watch_catches_a_look_under_the_lock(reader, monkeypatch):
    update, write = kills.update_for(reader.path), publish.write_stored

    def look_then_write(*args):
        read_state(connection.handle, lambda state: update.sources, (), require_opt_in=False)
        write(*args)

    monkeypatch.setattr(publish, "write_stored", look_then_write)
    with watching_the_lock() as (reads, modules), Connection(reader.path) as connection:
        publish.publish(connection.handle, update, Settings())

    assert "reading_progress" in reads and "amicus.userfile.extract" in modules


def test_beside_the_app_a_run_takes_the_lock_once_and_only_if_something_differs(reader):
    with other_program(reader.path) as app:
        for expected in (1, 0):
            app(SAVE_A_TOPIC)
            with lock_times.recorded() as holds:
                refresh(reader.path)
            assert len(holds) == expected


def test_no_lock_is_taken_to_learn_that_the_app_has_written(reader):
    with never_still(reader), lock_times.recorded() as holds:
        assert refresh(reader.path).report.deferred == {"user.db": "changed"}

    assert holds == []


def test_a_write_just_before_our_lock_is_seen_and_not_even_a_migration_stays(reader):
    update = kills.update_for(reader.path)
    schema = reader.sql("SELECT * FROM sqlite_master")

    def overtake(statement):
        if statement == "BEGIN IMMEDIATE":
            app("DELETE FROM reading_progress")

    with other_program(reader.path) as app, Connection(reader.path) as connection:
        connection.handle.con.set_trace_callback(overtake)
        outcome, _ = publish.publish(connection.handle, update, Settings(app_waits=True))

    assert outcome == "changed"
    assert (reader.cached(), reader.sql("SELECT * FROM sqlite_master")) == (None, schema)


@pytest.mark.parametrize("timeout", [races.SHIPPED, races.WAITING])
def test_hide_takes_effect_at_once_on_a_file_that_the_app_keeps_writing_to(reader, timeout):
    with races.busy_app(reader, "sources", timeout=timeout) as app, amicus.open(reader.path) as db:
        assert all(phrase in db.profile.stored_prose() for phrase in PHRASES.values())
        for section, phrase in PHRASES.items():
            profile = db.profile.hide(section, as_of=NOW)

            assert section in profile.hidden_sections and phrase not in profile.prose
            assert phrase not in (db.profile.stored_prose() or "")

    assert app.writes and not app.lost


def test_hide_removes_the_sentence_and_the_daily_prompt_though_no_new_row_can_be_stored(reader):
    assert PHRASES["scholars"] in reader.profile().prose
    reader.sql(DAILY_PROMPT)

    with never_still(reader), amicus.open(reader.path) as db:
        profile = db.profile.hide("scholars", as_of=NOW)

    assert (profile.stored, profile.hidden_sections) == (False, ("scholars",))
    assert (reader.cached(), reader.sql("SELECT * FROM amicus_daily_prompt_cache")) == (None, [])


def test_a_result_from_before_a_hide_on_the_same_connection_is_not_stored(reader):
    writing = transactions.writing

    def overtaken(*args, **options):
        monkeypatch.undo()
        db.profile.hide("scholars", as_of=NOW)  # As another thread may, while we wait for the lock.
        return writing(*args, **options)

    reader.profile()
    with amicus.open(reader.path) as db, pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(transactions, "writing", overtaken)
        profile = db.profile.generate(force=True, as_of=NOW)

    assert PHRASES["scholars"] not in profile.prose + reader.cached()[0]


@pytest.mark.parametrize("shared", [True, False], ids=["one db", "a db each"])
def test_six_threads_each_hide_another_section(reader, shared):
    reader.profile()
    together = Barrier(len(PHRASES))

    def hide(db, section):
        together.wait()
        return db.profile.hide(section, as_of=NOW)

    with ExitStack() as stack, ThreadPoolExecutor(len(PHRASES)) as threads:
        dbs = [stack.enter_context(amicus.open(reader.path)) for _ in PHRASES]
        profiles = list(threads.map(hide, [dbs[0]] * 6 if shared else dbs, PHRASES))

    for profile, (section, phrase) in zip(profiles, PHRASES.items(), strict=True):
        assert section in profile.hidden_sections and phrase not in profile.prose
    assert not any(phrase in reader.cached()[0] for phrase in PHRASES.values())
    assert reader.profile().hidden_sections == tuple(sorted(PHRASES))
