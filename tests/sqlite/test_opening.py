import sqlite3
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from amicus.sqlite import on_disk


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"C:\Users\a b\user.db"), "file:///C:/Users/a%20b/user.db"),
        (PureWindowsPath(r"\\server\share\user.db"), "file:////server/share/user.db"),
        (PurePosixPath("/a\\b/50%?#é.db"), "file:///a%5Cb/50%25%3F%23%C3%A9.db"),
    ],
)
def test_a_path_becomes_a_uri_that_sqlite_reads(path, uri):
    assert on_disk.uri(path) == uri
    with closing(sqlite3.connect(f"{uri}?mode=memory", uri=True)) as con:
        assert con.execute("SELECT 1").fetchone() == (1,)


@pytest.mark.parametrize("command", ["init", "usage"])
def test_a_sqlite_that_is_too_old_is_refused_by_name(user, cli, monkeypatch, command):
    before = user.path.read_bytes()
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    outcome = cli(command, user.path)
    assert outcome.code == 1
    assert "SQLite 3.31.1" in outcome.err and "3.32.0 or later" in outcome.err
    assert user.path.read_bytes() == before
