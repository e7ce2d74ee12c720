"""The defaults, beside another process that has the app's file open or was killed with it open."""

import signal
import subprocess
import sys

import polars as pl
import pytest

import amicus
from amicus.sqlite import checks
from tests.helpers import NOW, Run, User, refresh
from tests.other_program import on_disk, other_program
from tests.safety import files, lock_times
from tests.safety.processes import finished, started_run

IN_USE = "another program has the file open"
PROSE = b"Engages deeply with John Calvin"
READ_RUTH = "INSERT INTO reading_progress VALUES ('ruth', 1, '2026-12-01 10:00:00')"
OPT_OUT = "INSERT OR REPLACE INTO user_preferences (key, value) VALUES ('amicusEnabled', '0')"
KILLED_APP = """
import signal, sqlite3, sys
con = sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None)
con.executescript("PRAGMA foreign_keys = ON;" + sys.argv[2])
signal.raise_signal(signal.SIGKILL)
"""
KILLED_AFTER_ITS_COMMIT = """
import signal
from amicus.cli import main
from amicus.sqlite import checkpoint, wiping
checkpoint.empty_wal = wiping.tidy = lambda *_, **__: signal.raise_signal(signal.SIGKILL)
main()
"""
RUN, SHOW = ("run", "--no-history"), ("profile", "show")


@pytest.fixture
def command(cli, reader):
    return lambda *args: cli(*args, reader.path, "--as-of", NOW)


def chapters_in_the_warehouse(user):
    return Run(user.path).table("profile_signals")["total_chapters_read"].to_list()


def test_a_run_defers_and_names_an_open_file_and_its_warehouse_rows_are_fresh(reader, command):
    before = files.on_disk(reader.path)
    with other_program(reader.path) as app, lock_times.recorded() as holds:
        result = command(*RUN)
        assert (result.code, result.err) == (
            0,
            f"deferred {reader.path} to the next run: {IN_USE}\n",
        )
        assert (files.on_disk(reader.path), chapters_in_the_warehouse(reader)) == (before, [13])

        app(READ_RUTH)
        before = files.on_disk(reader.path)
        assert command(*RUN, "--json").json["deferred_files"] == [str(reader.path)]
        assert (files.on_disk(reader.path), chapters_in_the_warehouse(reader)) == (before, [14])

    assert holds == []
    assert command(*RUN, "--json").json["written"] == 1
    assert "Studied 14 chapters total" in reader.cached()[0]


def test_an_open_file_that_is_up_to_date_is_not_called_deferred(reader):
    refresh(reader.path)

    with other_program(reader.path) as app:
        app("INSERT INTO bookmarked_topics (topic_id) VALUES ('grace')")
        report = refresh(reader.path).report

    assert (report.deferred, report.written, report.failed) == ({}, {}, {})


def test_profile_show_gives_the_profile_of_an_open_file_and_writes_no_byte(reader, command):
    before = files.on_disk(reader.path)

    with other_program(reader.path):
        shown, as_json = command(*SHOW), command(*SHOW, "--json").json
        assert files.on_disk(reader.path) == before

    assert shown.code == 0 and IN_USE in shown.out + shown.err
    assert (as_json["prose"], as_json["stored"]) == (reader.profile().prose, False)


@pytest.mark.parametrize(
    ("args", "variable"),
    [
        ((*RUN, "--app-waits"), ""),
        (RUN, "1"),
        (SHOW, "1"),
        ((*RUN, "--force"), ""),
        ((*SHOW, "--force"), ""),
    ],
)
def test_an_open_file_is_written_by_force_or_if_the_app_waits(
    reader, command, monkeypatch, args, variable
):
    monkeypatch.setenv("AMICUS_APP_WAITS", variable)

    with other_program(reader.path) as app:
        assert command(*args).code == 0
        [[prose]] = app("SELECT profile_prose FROM partner_profile_cache")

    assert PROSE.decode() in prose


def test_hide_and_unhide_write_to_an_open_file(reader):
    with other_program(reader.path) as app, amicus.open(reader.path) as db:
        for choose, is_sent in ((db.profile.hide, False), (db.profile.unhide, True)):
            choose("scholars", as_of=NOW)
            [[prose]] = app("SELECT profile_prose FROM partner_profile_cache")
            assert (PROSE.decode() in prose) == is_sent


def test_an_open_file_that_is_not_the_apps_is_written(reader):
    reader.sql("DROP TABLE _migrations")

    with other_program(reader.path):
        assert refresh(reader.path).report.written.keys() == {"user.db"}


def test_a_file_whose_app_was_killed_is_written_and_its_wal_is_emptied(reader):
    subprocess.run([sys.executable, "-S", "-c", KILLED_APP, reader.path, READ_RUTH])
    assert files.on_disk(reader.path)[1] and reader.path.with_name("user.db-shm").exists()

    assert refresh(reader.path).report.written.keys() == {"user.db"}

    assert list(reader.path.parent.iterdir()) == [reader.path]
    assert "Studied 14 chapters total" in reader.cached()[0]


def test_a_run_finishes_a_pending_wipe_once_the_other_program_has_closed_the_file(reader):
    [(thread_id,)] = reader.sql("SELECT thread_id FROM amicus_threads")
    refresh(reader.path)
    with other_program(reader.path) as app:
        app("BEGIN")
        app("SELECT count(*) FROM amicus_messages")
        with amicus.open(reader.path) as db:
            db.chats.delete(thread_id)
        app("COMMIT")
        assert refresh(reader.path).report.deferred == {"user.db": "in_use"}
        assert b"PRIVATE text" in on_disk(reader.path)
    assert reader.sql("SELECT 1 FROM amicus_pipeline_state WHERE name = 'wipe'")

    assert refresh(reader.path).report.failed == {}

    assert b"PRIVATE" not in on_disk(reader.path)
    assert not reader.sql("SELECT 1 FROM amicus_pipeline_state WHERE name = 'wipe'")


@pytest.mark.parametrize("opts_out", [False, True])
@pytest.mark.slow
def test_the_next_run_empties_the_wal_of_a_run_that_was_killed_after_its_commit(reader, opts_out):
    refresh(reader.path)
    reader.sql(OPT_OUT if opts_out else READ_RUTH)
    with started_run(reader.path, "--no-history", python=("-c", KILLED_AFTER_ITS_COMMIT)) as run:
        assert finished(run)[0] == -signal.SIGKILL
    file, wal = files.on_disk(reader.path)
    assert wal and PROSE in file

    assert refresh(reader.path).report.failed == {}

    file, wal = files.on_disk(reader.path)
    assert (wal, PROSE in file) == (b"", not opts_out)


def test_an_opt_out_in_an_open_file_leaves_the_warehouse_at_once_and_the_file_on_closing(reader):
    source = User(reader.path.with_name("other.db")).path.parent
    refresh(source)

    with other_program(reader.path) as app:
        app(OPT_OUT)
        before, run = files.on_disk(reader.path), refresh(source)
        assert (run.report.deferred, files.on_disk(reader.path)) == ({"user.db": "in_use"}, before)
        tables = list(run.warehouse.tables.glob("*.parquet"))
        by_user = [rows for rows in map(pl.read_parquet, tables) if "user_key" in rows.columns]
        assert by_user and not any("user.db" in rows["user_key"] for rows in by_user)

    assert refresh(source).report.cleared == ["user.db"]
    assert PROSE not in on_disk(reader.path)
    assert (reader.cached(), reader.months()) == (None, [])


def test_an_opt_out_under_app_waits_goes_at_once_and_its_bytes_when_the_app_closes(reader):
    refresh(reader.path)

    with other_program(reader.path) as app:
        app(OPT_OUT)
        assert refresh(reader.path, app_waits=True).report.deferred == {"user.db": "in_use"}
        assert app("SELECT * FROM partner_profile_cache") == []

    report = refresh(reader.path, app_waits=True).report
    assert (report.opted_out, report.deferred) == (["user.db"], {})
    assert PROSE not in on_disk(reader.path)


def test_an_opt_out_that_is_written_by_a_retry_is_deferred_until_its_bytes_are_gone(reader):
    def commit(*progress):
        if progress == ("Writing", 1, 1):
            app("COMMIT")

    refresh(reader.path.parent)
    with other_program(reader.path) as app:
        app(OPT_OUT)
        app("BEGIN IMMEDIATE")
        report = refresh(reader.path.parent, progress=commit, app_waits=True).report
        assert (reader.cached(), report.deferred) == (None, {"user.db": "in_use"})

    assert refresh(reader.path.parent).report.opted_out == ["user.db"]
    assert PROSE not in on_disk(reader.path)


def test_reading_a_file_with_a_rollback_journal_keeps_no_writer_from_committing(
    reader, monkeypatch
):
    reader.sql("PRAGMA journal_mode = DELETE")
    require_user_file, statements = checks.require_user_file, [READ_RUTH]

    def in_the_middle_of_our_read(handle):
        schema = require_user_file(handle)
        if statements:
            app(statements.pop())
        return schema

    monkeypatch.setattr(checks, "require_user_file", in_the_middle_of_our_read)
    with other_program(reader.path) as app:
        refresh(reader.path)

    assert chapters_in_the_warehouse(reader) == [14]
