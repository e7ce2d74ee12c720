import gzip
import hashlib
import shutil
from pathlib import Path

import polars as pl
import pytest

from tests.helpers import NOW, User, ago
from tests.other_program import other_program

PEOPLE = {"ann.db": "genesis", "bob.db": "romans", "eu/cy.db": "mark"}


@pytest.fixture(scope="session")
def _people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    for queries, (key, book) in enumerate(PEOPLE.items(), start=1):
        user = User(folder / key).read(book, *range(1, 7)).used("2026-12-20", queries)
        user.thread(ago(days=1), "user", "assistant")
        user.sql("UPDATE amicus_messages SET content = ?", f"A question on {book}")
    return folder


@pytest.fixture
def source(_people, tmp_path):
    """Three people, each of whom has read, and asked about, a book of their own."""
    return Path(shutil.copytree(_people, tmp_path / "monday"))


@pytest.fixture
def run(cli):
    """Runs `amicus run`, which must exit with `code`, and returns its summary."""

    def run(path, *options, as_of=NOW, code=0):
        outcome = cli("run", path, "--no-history", "--json", "--as-of", as_of, *options)
        assert outcome.code == code, outcome
        return outcome.json

    return run


def keys_in(folder):
    """Every user who has a row in any table under the folder."""
    tables = map(pl.read_parquet, Path(folder).rglob("*.parquet"))
    return {key for table in tables if "user_key" in table.columns for key in table["user_key"]}


def snapshot(folder):
    """Each name under the folder, with when it last changed and what it holds."""
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and hashlib.sha1(path.read_bytes()).digest())
        for path in (folder, *folder.rglob("*"))
    }


def pack(*paths):
    for path in paths:
        Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
        path.unlink()


def copy_in_use(path, to, statement):
    """Backs a file up as `cp` would while the app runs: its last commit is only in the WAL."""
    with other_program(path) as app:
        app(statement)
        for end in ("", "-wal"):
            shutil.copyfile(f"{path}{end}", f"{to}{end}")


def make_read_only(folder):
    for path in (*folder.rglob("*"), folder):
        path.chmod(0o555 if path.is_dir() else 0o444)


def assert_refused(outcome, code, cause):
    """One line that names the cause, and the same as JSON."""
    assert (outcome.code, outcome.err) == (code, f"amicus: {outcome.json['error']}\n")
    assert cause in outcome.err
