import json
import subprocess
import sys
from datetime import timedelta

import pytest

import amicus
from tests.helpers import NOW, User, ago, refresh


@pytest.fixture
def db(user):
    with amicus.open(user.with_all_six_sections().path) as database:
        yield database


def engines_imported_by(script, path):
    listing = "print(*sorted({'dagster', 'duckdb', 'polars'} & set(sys.modules)))"
    source = f"import sys, amicus\ndb = amicus.open(sys.argv[1])\n{script}\n{listing}"
    command = [sys.executable, "-c", source, path]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_a_miss_is_stored_and_the_next_call_is_a_hit_that_writes_nothing(user):
    first = user.with_all_six_sections().profile()
    assert user.cached()[::3] == (first.prose, "2026-12-20T12:00:00.000Z")
    before = user.path.read_bytes()

    second = user.profile(NOW + timedelta(hours=1))

    assert (first.cache_hit, second.cache_hit, second.generated_at) == (False, True, NOW)
    assert user.path.read_bytes() == before
    assert user.months() == []


def test_a_miss_imports_no_dagster_and_a_hit_no_engine_even_after_a_run(user):
    generate = f"db.profile.generate(as_of='{NOW}')"
    assert engines_imported_by(generate, user.read("job", 1).path) == ["duckdb", "polars"]
    refresh(user.read("job", 2).path)
    user.thread(ago(), "user")
    assert engines_imported_by(f"assert {generate}.cache_hit", user.path) == []


@pytest.mark.slow
def test_eight_threads_of_a_new_process_each_get_their_own_profile(user):
    for n in range(1, 9):
        User(user.path.with_name(f"{n}.db")).read("job", *range(n))
    script = """
import sys, threading, amicus
from concurrent.futures import ThreadPoolExecutor
start = threading.Barrier(8)
def chapters(n):
    start.wait()
    with amicus.open(f"{sys.argv[1]}/{n}.db") as db:
        return db.profile.generate().raw_signals["total_chapters_read"]
print(*ThreadPoolExecutor(8).map(chapters, range(1, 9)))
"""
    printed = subprocess.check_output([sys.executable, "-c", script, user.path.parent], text=True)
    assert printed == "1 2 3 4 5 6 7 8\n"


def test_the_stored_prose_is_what_the_file_holds_even_when_out_of_date(db, user):
    assert db.profile.stored_prose() is None
    prose = db.profile.generate(as_of=NOW).prose
    user.read("job", 1)
    assert db.profile.stored_prose() == prose != db.profile.inspect(NOW).prose


def test_an_open_file_notices_what_the_app_writes(db, user):
    assert [db.profile.generate(as_of=NOW).cache_hit for _ in range(3)] == [False, True, True]
    user.read("job", 1)
    profile = db.profile.generate(as_of=NOW)
    assert (profile.cache_hit, profile.raw_signals["total_chapters_read"]) == (False, 14)


@pytest.mark.parametrize(
    ("age", "hit"),
    [
        (timedelta(days=7), True),
        (timedelta(days=7, seconds=1), False),
        (timedelta(seconds=-1), False),
    ],
)
def test_a_hit_is_from_0_to_7_days_old(user, age, hit):
    user.read("job", 1).profile()
    profile = user.profile(NOW + age)
    assert (profile.cache_hit, profile.generated_at) == (hit, NOW if hit else NOW + age)


def test_a_change_that_moves_no_signal_is_still_a_hit(db, user):
    db.profile.generate(as_of=NOW)
    user.opened("heb")
    profile = db.profile.generate(as_of=NOW + timedelta(hours=1))
    assert (profile.cache_hit, profile.generated_at) == (True, NOW)


def test_force_always_writes(db):
    db.profile.generate(as_of=NOW)
    later = NOW + timedelta(minutes=1)
    profile = db.profile.generate(force=True, as_of=later)
    assert (profile.cache_hit, profile.generated_at) == (False, later)


@pytest.mark.parametrize(
    "change",
    [
        "profile_prose = 'The app''s own, shorter prose.'",
        "raw_signals_hash = 'other'",
        "raw_signals_json = x'ff00'",
        "generated_at = 'some day'",
    ],
)
def test_a_row_that_someone_else_changed_is_replaced(db, user, change):
    db.profile.generate(as_of=NOW)
    ours = user.cached()
    user.sql(f"UPDATE partner_profile_cache SET {change}")
    assert not db.profile.generate(as_of=NOW).cache_hit
    assert user.cached() == ours


def test_a_garbled_note_costs_only_a_recomputation(db, user):
    db.profile.generate(as_of=NOW)
    user.sql("UPDATE amicus_pipeline_state SET value_json = '{'")
    assert db.profile.generate(as_of=NOW).cache_hit


def test_after_clear_inspect_previews_and_generate_regenerates(db, user):
    stored = db.profile.generate(as_of=NOW)
    assert db.profile.inspect(NOW).cache_hit
    db.profile.clear()
    assert (db.profile.inspect(NOW), user.cached()) == (stored, None)
    assert not db.profile.generate(as_of=NOW).cache_hit


def test_changing_a_returned_profile_does_not_change_the_next(db):
    db.profile.generate(as_of=NOW)
    db.profile.generate(as_of=NOW).raw_signals["completed_journeys"].clear()
    assert db.profile.generate(as_of=NOW).raw_signals["completed_journeys"] == ["Abraham"]


def test_hiding_rewrites_the_row_at_once_and_outlasts_runs_and_clear(db, user):
    whole = db.profile.generate(as_of=NOW)
    hidden = db.profile.hide("scholars", NOW)
    assert "Calvin" not in user.cached()[0]
    assert (hidden.preferred_scholars, hidden.preferred_traditions) == ((), ("Reformed",))
    assert hidden.raw_signals_hash == whole.raw_signals_hash

    db.profile.clear()
    db.chats.clear()
    refresh(user.path, force=True)
    assert user.cached()[0] == hidden.prose
    assert db.profile.unhide("scholars", NOW) == whole


def test_an_unknown_section_is_refused_with_the_known_ones(db):
    with pytest.raises(amicus.InvalidInputError, match="baseline, focus, scholars"):
        db.profile.hide("scholar")


def test_damaged_settings_never_unhide_a_section(db, user):
    db.profile.hide("tradition", NOW)
    user.sql("UPDATE amicus_pipeline_state SET value_json = '[]' WHERE name = 'settings'")
    with pytest.raises(amicus.FileError, match="'settings' in amicus_pipeline_state is damaged"):
        db.profile.generate(as_of=NOW)


def test_app_compat_holds_for_every_way_in_until_it_is_turned_off(db, user):
    full = db.profile.generate(as_of=NOW)
    refresh(user.path, app_compat=True)
    apps_hash = user.cached()[1]
    assert apps_hash != full.raw_signals_hash

    db.profile.clear()
    user.opened("moo")  # The app cannot see this, so its hash stays.
    assert db.profile.generate(as_of=NOW).raw_signals_hash == apps_hash
    refresh(user.path, force=True)
    assert user.cached()[1] == apps_hash
    assert "Engages deeply" in user.cached()[0]
    refresh(user.path, app_compat=False)
    assert user.cached()[1] != apps_hash


def test_under_app_compat_hiding_empties_the_stored_signals_but_keeps_the_hash(db, user):
    refresh(user.path, app_compat=True)
    apps_hash = user.cached()[1]
    db.profile.hide("tradition", NOW)
    db.profile.hide("focus", NOW)
    signals = json.loads(user.cached()[2])
    assert (signals["tradition_distribution"], signals["current_focus"]) == ({}, None)
    assert (user.cached()[1], len(signals["top_scholars_opened"])) == (apps_hash, 2)


def test_a_bad_row_is_logged_by_table_and_key(user, caplog):
    user.read("job", 1, at="yesterday").profile()
    assert "reading_progress row 'job 1' is left out" in caplog.text
