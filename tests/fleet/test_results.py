"""The results are the oracle's, however the work is ordered, divided or placed."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta

import polars as pl
import pytest

import amicus
from amicus.engine.steps import STEPS
from amicus.userfile.sources import SOURCES
from benchmarks import plain_loop
from tests.fleet.conftest import results, warehouse_rows
from tests.helpers import NOW, User, ago
from tests.jobs import run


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
    for later in (timedelta(0), timedelta(hours=30), timedelta(days=16)):
        written = run(ours, NOW + later).report.written
        assert len(written) == plain_loop.run(plain, NOW + later)["written"] > 0
        assert results(ours) == results(plain)


@pytest.mark.parametrize(("seed", "zone"), [(1, "America/Los_Angeles"), (2, "Asia/Tokyo")])
def test_row_order_batches_and_time_zone_change_no_byte(fleet, tmp_path, monkeypatch, seed, zone):
    plain, shuffled, rng = fleet("plain"), fleet("shuffled"), random.Random(seed)
    results_alone = [name for name, step in STEPS.items() if step.group in ("signals", "rollups")]
    expected = warehouse_rows(run(plain), results_alone)
    for path in sorted(shuffled.glob("*.db")):
        shuffle_rows(path, rng)
    by_command, alone = (shutil.copytree(shuffled, tmp_path / n) for n in ("command", "alone"))

    monkeypatch.setattr("amicus.fleet.extraction._USERS_PER_PART", rng.randint(7, 20))
    monkeypatch.setattr("amicus.fleet.tables._USERS_AT_ONCE", rng.randint(14, 30))
    assert warehouse_rows(run(shuffled, workers=3), results_alone) == expected
    assert results(shuffled) == results(plain)

    command = [sys.executable, "-m", "amicus", "run", by_command, "--as-of", "2026-12-20 12:00"]
    subprocess.run(command, env=os.environ | {"TZ": zone}, check=True, capture_output=True)
    assert results(by_command) == results(plain)

    for path in rng.sample(sorted(alone.glob("*.db")), 4):
        User(path).profile()
        assert User(path).cached() == User(plain / path.name).cached()


def test_a_user_is_named_by_their_path_within_the_source(tmp_path):
    for name in ("a/user.db", "b/deep/user.db", "top.db"):
        User(tmp_path / "source" / name)
    (tmp_path / "source" / "notes.txt").write_text("not a database")

    def keys(source):
        return run(source).table("profile_signals")["user_key"].to_list()

    assert keys(tmp_path / "source") == ["a/user.db", "b/deep/user.db", "top.db"]
    assert keys(tmp_path / "source" / "a" / "user.db") == ["user.db"]


def test_a_run_sees_what_is_only_in_the_wal(user):
    run(user.path)
    with closing(sqlite3.connect(user.path)) as app:
        app.execute("PRAGMA wal_autocheckpoint = 0")
        with app:
            rows = [("job", chapter, ago(days=1)) for chapter in (1, 2, 3)]
            app.executemany("INSERT INTO reading_progress VALUES (?, ?, ?)", rows)
        run(user.path)
        assert "Studied 3 chapters" in user.cached()[0]


def test_a_deleted_thread_refunds_nothing_and_an_emptied_month_goes(user):
    run(user.used("2026-03-04", 4).thread("2026-03-04 10:00:00", "user").path)
    assert user.months() == [("2026-03", 4, 1, 4, 1, 0, 1)]
    user.sql("DELETE FROM amicus_threads")
    run(user.path)
    assert user.months() == [("2026-03", 4, 1, 4, 0, 0, 0)]
    user.sql("DELETE FROM amicus_usage")
    run(user.path)
    assert user.months() == []


def test_a_month_is_completed_by_the_first_run_after_it(user):
    run(user.used("2026-03-31", 2).path, "2026-03-31 18:00:00")
    run(user.used("2026-03-31", 5).path, "2026-04-01 03:00:00")
    assert user.months() == [("2026-03", 5, 1, 5, 0, 0, 0)]


def everything_under(home):
    """Parquet is compressed, so it is searched as rows."""
    return "".join(
        repr(pl.read_parquet(path).rows() if path.suffix == ".parquet" else path.read_bytes())
        for path in home.rglob("*")
        if path.is_file() and not path.name.startswith("catalog_")
    )


def test_private_text_never_leaves_the_file_and_deleted_history_leaves_no_trace(user, home, cli):
    user.read("habakkuk", 1, 2, 3, at=ago(hours=2)).journey("Lament", None)
    user.journey("PRIVATE plan", None, plan_type="custom")
    user.thread("2019-07-01 10:00:00", "user", "assistant", chapter_ref="habakkuk/1")
    user.insert("user_notes", {"verse_ref": "job 1:1", "note_text": "PRIVATE note"})
    assert cli("run", user.path, "--as-of", NOW).code == 0
    assert "PRIVATE" not in everything_under(home)
    assert all(trace in everything_under(home / "sources") for trace in ("habakkuk", "Lament"))

    for table in ("reading_progress", "study_plan_items", "study_plans"):
        user.sql(f"DELETE FROM {table}")
    user.sql("DELETE FROM amicus_threads")
    assert cli("run", user.path, "--as-of", NOW).code == 0

    left = everything_under(home / "sources") + repr((user.cached(), user.months()))
    assert not any(trace in left for trace in ("abakkuk", "Lament", "2019-07"))
    assert not any(trace in everything_under(home / "dagster") for trace in ("abakkuk", "Lament"))
    with amicus.open(user.path) as db:
        assert db.usage.monthly() == []
