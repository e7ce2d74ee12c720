import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta

import pytest

from amicus import AmicusError, demo
from tests.demo.conftest import AS_OF, query


def names(folder):
    return sorted(path.name for path in folder.glob("*.db*"))


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_files_are_numbered_and_progress_is_told_after_each(tmp_path):
    folder, seen = tmp_path / "new" / "why? 100%", []
    paths = demo.generate(folder, 3, as_of=AS_OF, progress=lambda: seen.append(names(folder)))
    expected = ["user-00001.db", "user-00002.db", "user-00003.db"]
    assert paths == [folder / name for name in expected]
    assert seen == [expected[:1], expected[:2], expected]
    assert demo.generate(folder, 3, as_of=AS_OF) == paths


def test_a_user_depends_only_on_seed_number_and_time(tmp_path):
    def sixth(users=6, as_of=AS_OF, seed=0):
        return demo.generate(tmp_path, users, as_of=as_of, seed=seed)[5].read_bytes()

    assert sixth() == sixth(users=9)
    assert sixth() != sixth(seed=1)
    assert sixth() != sixth(as_of=AS_OF + timedelta(days=1))


def test_generating_again_replaces_our_files_and_removes_the_surplus(tmp_path):
    first, _, third = demo.generate(tmp_path, 3, as_of=AS_OF)
    original = first.read_bytes()
    shutil.copyfile(third, tmp_path / "kept.db")
    (tmp_path / "notes.txt").write_text("mine")
    with closing(sqlite3.connect(first)) as one, closing(sqlite3.connect(third)) as other:
        for con in (one, other):
            con.executescript("DELETE FROM reading_progress")
        assert "user-00003.db-wal" in names(tmp_path)
        demo.generate(tmp_path, 2, as_of=AS_OF)
        assert names(tmp_path) == ["kept.db", "user-00001.db", "user-00002.db"]
    assert first.read_bytes() == original
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("user.db", demo.create_app_file),
        ("user-00002.db", demo.create_app_file),
        ("deep/down/user.db", demo.create_app_file),
        ("empty.db", lambda path: path.touch()),
        ("text.db", lambda path: path.write_text("not a database " * 100)),
        ("link.db", lambda path: path.symlink_to("nowhere")),
        ("user-00002.db", lambda path: path.mkdir()),
        ("user-00002.db-wal", lambda path: path.write_text("someone's commits")),
    ],
)
@pytest.mark.parametrize("beside_ours", [False, True])
def test_a_folder_with_anyone_elses_data_is_refused_untouched(tmp_path, name, make, beside_ours):
    if beside_ours:
        demo.generate(tmp_path, 1, as_of=AS_OF, seed=1)
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    make(tmp_path / name)
    before = snapshot(tmp_path)
    with pytest.raises(AmicusError, match=name) as refusal:
        demo.generate(tmp_path, 2, as_of=AS_OF)
    assert "\n" not in str(refusal.value)
    assert snapshot(tmp_path) == before


def test_a_file_is_not_a_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(AmicusError, match="not a directory"):
        demo.generate(tmp_path / "file", 1, as_of=AS_OF)


@pytest.mark.parametrize(("users", "year"), [(0, 2026), (1, 1)])
def test_impossible_arguments_create_nothing(tmp_path, users, year):
    with pytest.raises(AmicusError):
        demo.generate(tmp_path / "new", users, as_of=AS_OF.replace(year=year))
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    "fill",
    [
        lambda folder: demo.generate(folder, 2, as_of=AS_OF),
        lambda folder: demo.create_app_file(folder / "user.db"),
    ],
)
def test_ensure_leaves_a_folder_with_users_alone(tmp_path, fill):
    fill(tmp_path)
    before = snapshot(tmp_path)
    assert demo.ensure(tmp_path) == tmp_path
    assert snapshot(tmp_path) == before


def test_ensure_finishes_after_a_process_died_halfway_through_a_file(tmp_path):
    dying = """
import os, pathlib, sys
from amicus.demo import ensure, ownership
folder = pathlib.Path(sys.argv[1])
mark = ownership.mark
ownership.mark = lambda con: os._exit(9) if (folder / "user-00002.db").exists() else mark(con)
ensure(folder)
"""
    assert subprocess.run([sys.executable, "-c", dying, tmp_path]).returncode == 9
    assert len(names(tmp_path)) == 2
    assert len(names(demo.ensure(tmp_path))) == 25
    assert query(tmp_path / "user-00003.db", "PRAGMA integrity_check") == [("ok",)]


def test_processes_that_ensure_at_once_all_see_the_same_whole_sample(tmp_path):
    caller = """
import pathlib, sys
from amicus.demo import ensure
print(flush=True)
sys.stdin.read()
for path in sorted(ensure(pathlib.Path(sys.argv[1])).glob("*.db")):
    print(path.stat().st_ino, path.stat().st_mtime_ns)
"""
    command = [sys.executable, "-c", caller, tmp_path / "demo"]
    callers = [
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(4)
    ]
    for process in callers:
        process.stdout.readline()
    for process in callers:
        process.stdin.close()
    views = set()
    for process in callers:
        with process:
            views.add(process.stdout.read())
        assert process.returncode == 0
    assert [len(view.splitlines()) for view in views] == [25]
