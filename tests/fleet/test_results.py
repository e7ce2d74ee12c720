"""The results are the oracle's, however the work is ordered, divided or placed."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from datetime import timedelta

import pytest

import amicus
from amicus.engine.builtin import builtin
from amicus.engine.tables import tables_of
from amicus.userfile.sources import SOURCES
from benchmarks import plain_loop
from tests.fleet.conftest import everything_under, results, warehouse_rows
from tests.helpers import NOW, Run, User, ago, refresh
from tests.other_program import other_program


def shuffle_rows(path, rng):
    with closing(sqlite3.connect(path)) as con, con:
        for table in sorted({source.table for source in SOURCES}):
            rows = con.execute(f"SELECT * FROM {table}").fetchall()
            if table == "study_session_events":  # Its id would restore the order.
                rows = [(None, *row[1:]) for row in rows]
            rng.shuffle(rows)
            con.execute(f"DELETE FROM {table}")
            for row in rows:
                con.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def test_the_pipeline_agrees_with_the_plain_loop(fleet):
    ours, plain = fleet("ours"), fleet("plain")
    for later in (timedelta(0), timedelta(hours=30), timedelta(days=8)):
        written = refresh(ours, NOW + later).report.written
        assert len(written) == plain_loop.run(plain, NOW + later)["written"] > 0
        assert results(ours) == results(plain)


@pytest.mark.slow
def test_row_order_workers_and_time_zone_change_no_byte(fleet, tmp_path):
    plain, shuffled, rng = fleet("plain"), fleet("shuffled"), random.Random(1)
    tables = tables_of(builtin()).values()
    results_alone = [table.name for table in tables if table.group in ("signals", "rollups")]
    results_alone.remove("app_signals")  # The app breaks ties by the order of its rows.
    expected = warehouse_rows(refresh(plain, app_compat=False), results_alone)
    for path in sorted(shuffled.glob("*.db")):
        shuffle_rows(path, rng)
    west, east, alone = (shutil.copytree(shuffled, tmp_path / n) for n in ("west", "east", "alone"))

    assert warehouse_rows(refresh(shuffled, workers=3, app_compat=False), results_alone) == expected
    assert results(shuffled) == results(plain)

    for folder, zone in ((west, "America/Los_Angeles"), (east, "Asia/Tokyo")):
        command = [sys.executable, "-m", "amicus", "run", folder, "--as-of", "2026-12-20 12:00"]
        command += ["--no-history", "--no-app-compat"]
        subprocess.run(command, env=os.environ | {"TZ": zone}, check=True, capture_output=True)
        assert results(folder) == results(plain)

    for path in rng.sample(sorted(alone.glob("*.db")), 4):
        with amicus.open(path) as db:
            db.profile.set_app_compat(False, NOW)
        assert User(path).cached() == User(plain / path.name).cached()


@pytest.mark.slow
def test_small_batches_change_no_row(fleet, monkeypatch):
    def twice(folder):
        first = warehouse_rows(refresh(folder))
        for path in sorted(folder.glob("*.db"))[::3]:
            User(path).read("jude", 1).used("2026-12-19", 7)
        return first, warehouse_rows(refresh(folder)), results(folder)

    at_once = twice(fleet("at once"))
    for name, module in list(sys.modules.items()):
        if name.startswith("amicus.") and hasattr(module, "BATCH_BYTES"):
            monkeypatch.setattr(module, "BATCH_BYTES", 100_000)
    in_batches = twice(folder := fleet("in batches"))

    assert sum(user.size for user in Run(folder).warehouse.users().values()) > 300_000
    assert in_batches == at_once


def test_a_file_that_is_read_after_a_wait_joins_the_rows_of_the_others(user):
    User(user.read("job", 1).path.with_name("other.db")).read("acts", 1)

    def unlock(*progress):
        if progress == ("Reading", 2, 2):
            app.close()

    with ExitStack() as app:
        execute = app.enter_context(other_program(user.path))
        execute("PRAGMA locking_mode = EXCLUSIVE")
        execute("BEGIN EXCLUSIVE")
        stored = refresh(user.path.parent, progress=unlock)

    books = stored.table("book_counts")["user_key", "book_id"].rows()
    assert books == [("other.db", "acts"), ("user.db", "job")]


def test_a_user_is_named_by_their_path_within_the_source(tmp_path):
    for name in ("a/user.db", "b/deep/user.db", "top.db"):
        User(tmp_path / "source" / name)
    (tmp_path / "source" / "notes.txt").write_text("not a database")

    def keys(source):
        return refresh(source).table("profile_signals")["user_key"].to_list()

    assert keys(tmp_path / "source") == ["a/user.db", "b/deep/user.db", "top.db"]
    assert keys(tmp_path / "source" / "a" / "user.db") == ["user.db"]


def test_a_run_sees_what_is_only_in_the_wal(user):
    refresh(user.path)
    with closing(sqlite3.connect(user.path)) as app:
        app.execute("PRAGMA wal_autocheckpoint = 0")
        with app:
            rows = [("job", chapter, ago(days=1)) for chapter in (1, 2, 3)]
            app.executemany("INSERT INTO reading_progress VALUES (?, ?, ?)", rows)
        refresh(user.path)
        assert "Studied 3 chapters" in user.cached()[0]


def test_a_deleted_thread_refunds_nothing_and_an_emptied_month_goes(user):
    refresh(user.used("2026-03-04", 4).thread("2026-03-04 10:00:00", "user").path)
    assert user.months() == [("2026-03", 4, 1, 4, 1, 0, 1)]
    user.sql("DELETE FROM amicus_threads")
    refresh(user.path)
    assert user.months() == [("2026-03", 4, 1, 4, 0, 0, 0)]
    user.sql("DELETE FROM amicus_usage")
    refresh(user.path)
    assert user.months() == []


def test_a_month_is_completed_by_the_first_run_after_it(user):
    refresh(user.used("2026-03-31", 2).path, "2026-03-31 18:00:00")
    refresh(user.used("2026-03-31", 5).path, "2026-04-01 03:00:00")
    assert user.months() == [("2026-03", 5, 1, 5, 0, 0, 0)]


@pytest.mark.slow
def test_private_text_never_leaves_the_file_and_deleted_history_leaves_no_trace(user, home, cli):
    user.read("habakkuk", 1, 2, 3, at=ago(hours=2)).journey("Lament", None)
    user.journey("PRIVATE plan", None, plan_type="custom")
    user.thread("2019-07-01 10:00:00", "user", "assistant", chapter_ref="habakkuk/1")
    user.thread("2019-07-01 11:00:00", "user", chapter_ref="PRIVATE topic")
    user.insert("user_notes", {"verse_ref": "job 1:1", "note_text": "PRIVATE note"})
    assert cli("run", user.path, "--history", "--as-of", NOW).code == 0
    assert "PRIVATE" not in everything_under(home)
    assert all(trace in everything_under(home / "sources") for trace in ("habakkuk", "Lament"))

    for table in ("reading_progress", "study_plan_items", "study_plans"):
        user.sql(f"DELETE FROM {table}")
    user.sql("DELETE FROM amicus_threads")
    assert cli("run", user.path, "--history", "--as-of", NOW).code == 0

    left = everything_under(home / "sources") + repr((user.cached(), user.months()))
    assert not any(trace in left for trace in ("abakkuk", "Lament", "2019-07"))
    assert not any(trace in everything_under(home / "dagster") for trace in ("abakkuk", "Lament"))
    with amicus.open(user.path) as db:
        assert db.usage.monthly() == []


def test_a_file_that_is_freed_while_a_run_waits_to_write_gets_its_latest_profile(user):
    def commit(*progress):
        if progress == ("Writing", 1, 1):
            app("COMMIT")

    with other_program(user.read("job", 1, 2).path) as app:
        app("BEGIN IMMEDIATE")
        app("DELETE FROM reading_progress WHERE chapter_num = 2")
        report = refresh(user.path.parent, progress=commit, app_waits=True).report

    assert (list(report.written), report.failed) == (["user.db"], {})
    assert "Studied 1 chapter" in user.cached()[0]
    assert refresh(user.path.parent).table("profiles")["profile_prose"].item() == user.cached()[0]
