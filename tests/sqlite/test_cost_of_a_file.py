"""What a whole first run asks of SQLite and of the file system, for each user."""

import os
import sqlite3
import sys
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial

import pytest

from amicus.sqlite.fingerprint import fingerprint
from tests.helpers import NOW
from tests.safety import files

MOST_STATEMENTS, MOST_STATS = 40, 20


@pytest.fixture
def first_run(tmp_path, cli):
    """Makes a folder of copies of one file. Gives a function that runs the command on it."""

    def prepare(user, count):
        paths = [files.copy(user.path, tmp_path / f"of-{count}" / f"{n}.db") for n in range(count)]
        while not fingerprint(str(paths[-1])):  # A file that was only just written costs more.
            time.sleep(0.02)

        def run():
            done = cli("run", paths[0].parent, "--as-of", NOW, "--workers", 1, "--json")
            assert (done.code, done.json["written"]) == (0, count)

        return run

    return prepare


@contextmanager
def statements_by_file():
    """Counts what SQLite runs, so each row of an `executemany`, and what it refuses to run."""
    counts = Counter()

    class Counted(sqlite3.Connection):
        def __init__(self, name, *args, **options):
            super().__init__(name, *args, **options)
            self.count = partial(counts.update, [str(name).partition("?")[0]])
            self.set_trace_callback(lambda statement: self.count())

        def execute(self, *args):
            try:
                return super().execute(*args)
            except sqlite3.Error:
                self.count()
                raise

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Counted))
        yield counts


def stats_of(run):
    """Counts Python's calls of `stat` and `lstat` on any path, `pathlib`'s and `scandir`'s too."""
    count = 0

    def on_call(frame, event, function):
        nonlocal count
        count += event == "c_call" and function.__name__ in ("stat", "lstat")

    sys.setprofile(on_call)
    try:
        run()
    finally:
        sys.setprofile(None)
    return count


def test_a_first_run_makes_at_most_40_statements_for_each_user(user, first_run):
    run = first_run(files.reader(user.path), 3)

    with statements_by_file() as counts:
        run()

    assert len(counts) == 3
    assert max(counts.values()) <= MOST_STATEMENTS


def test_each_further_user_costs_a_first_run_at_most_20_calls_of_stat(user, first_run):
    assert stats_of(lambda: (os.stat("."), user.path.lstat(), user.path.exists())) == 3  # noqa: PTH116
    reader = files.reader(user.path)
    first_run(reader, 1)()  # It does the imports.

    few, many = (stats_of(first_run(reader, count)) for count in (2, 32))

    assert 0 < (many - few) / 30 <= MOST_STATS
