import json
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from amicus.sqlite import versions
from amicus.sqlite.connection import Connection
from amicus.sqlite.fingerprint import fingerprint, has_wal_content
from tests.helpers import User
from tests.other_program import other_program
from tests.sqlite import wal_reset

COUNT = "SELECT count(*) FROM amicus_usage"
WRITE = "INSERT INTO amicus_usage VALUES ('2026-01-02', 1)"


@pytest.fixture(params=[(3, 50, 3), (3, 51, 3)], ids=["with the bug", "fixed"])
def either_version(request, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", request.param)


@pytest.mark.parametrize(
    ("last_affected", "first_fixed"),
    [("3.44.5", "3.44.6"), ("3.50.6", "3.50.7"), ("3.51.2", "3.51.3"), ("3.45.9", "3.52.0")],
)
def test_the_releases_with_the_wal_reset_bug_are_known(monkeypatch, last_affected, first_fixed):
    for version, affected in [(last_affected, True), (first_fixed, False)]:
        monkeypatch.setattr(sqlite3, "sqlite_version_info", tuple(map(int, version.split("."))))
        assert versions.has_wal_reset_bug() is affected


@pytest.mark.usefixtures("either_version")
def test_alone_the_wal_is_emptied_and_closing_changes_nothing(connection):
    revision = connection.revision()
    assert connection.empty_wal()
    assert connection.revision() == revision
    found = fingerprint(connection.path, wait=True) or fingerprint_later(connection.path)
    connection.close()
    assert fingerprint(connection.path) == found is not None


def fingerprint_later(path):
    time.sleep(2)  # The file system's timestamps are coarse.
    return fingerprint(path)


@pytest.mark.usefixtures("either_version")
def test_the_app_can_write_afterwards_and_the_revision_shows_it(connection):
    revision = connection.revision()
    assert connection.empty_wal()
    with other_program(connection.path) as app:
        app(WRITE)
    assert connection.revision() != revision


def test_with_the_bug_nothing_is_checkpointed_beside_another_program(connection, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 50, 3))
    with other_program(connection.path):
        before = Path(connection.path).stat().st_mtime_ns
        time.sleep(0.02)
        assert not connection.empty_wal()
        assert has_wal_content(connection.path)
        assert Path(connection.path).stat().st_mtime_ns == before
    assert connection.empty_wal()


def test_a_refused_attempt_keeps_nobody_out(connection, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 50, 3))
    with other_program(connection.path) as app:
        assert not connection.empty_wal()
        app(WRITE)
        with other_program(connection.path) as newcomer:
            assert newcomer(COUNT) == [[2]]
        with connection.write() as con:
            assert con.execute("PRAGMA foreign_keys").fetchone() == (1,)


def test_a_relative_path_outlasts_a_change_of_folder(user, monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 50, 3))
    monkeypatch.chdir(user.path.parent)
    with Connection(user.path.name) as connection, other_program(user.path) as app:
        os.chdir(tmp_path)
        app(WRITE)
        assert not connection.empty_wal()
        with connection.read() as con:
            assert con.execute(COUNT).fetchone() == (1,)


def test_without_the_bug_an_idle_program_is_not_in_the_way(connection, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 51, 3))
    with other_program(connection.path):
        assert connection.empty_wal()
        assert not has_wal_content(connection.path)


@pytest.mark.usefixtures("either_version")
@pytest.mark.parametrize("begin", ["BEGIN", "BEGIN IMMEDIATE"])
def test_a_transaction_is_in_the_way_and_is_not_waited_for(connection, monkeypatch, begin):
    with other_program(connection.path) as app:
        app(begin)
        app(COUNT)
        with monkeypatch.context() as patch:
            patch.setattr(time, "sleep", lambda _: pytest.fail("waited"))
            assert not connection.empty_wal()
        app("COMMIT")


def test_a_file_with_a_rollback_journal_has_nothing_to_empty(user):
    user.sql("PRAGMA journal_mode = DELETE")
    with Connection(user.path) as connection:
        assert connection.empty_wal()


def test_a_note_outlasts_the_interleaving_that_loses_it_without_our_guard(tmp_path):
    def notes(name, *flags):
        command = [sys.executable, "-m", wal_reset.__name__, User(tmp_path / name).path, *flags]
        done = subprocess.run(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE)
        if done.returncode == wal_reset.NO_HOOK:
            pytest.skip("this Python's SQLite cannot be hooked")
        return json.loads(done.stdout)

    assert notes("guarded.db") == ["kept"]
    if notes("control.db", "unguarded") == ["kept"]:
        pytest.skip("this SQLite has no WAL-reset bug, so the control loses nothing")
