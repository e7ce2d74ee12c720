"""Which files of a source are users, and under which keys."""

import os
import shutil
import sys

import pytest

from amicus import demo
from tests.fleet.conftest import contents
from tests.helpers import NOW, Run, User, refresh


def keys(source):
    return Run(source).table("profiles")["user_key"].to_list()


def copied(user, *names):
    paths = [user.path.parent / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(user.path, path)
    return paths


def test_copies_in_trash_and_from_sync_tools_are_counted_and_left_untouched(user, run):
    copies = copied(
        user,
        *(".stversions/user~20261201-101500.db", ".Trash-1000/files/user.db"),
        *("@eaDir/user.db", "deep/#recycle/user.db", "$RECYCLE.BIN/user.db"),
        "user.sync-conflict-20261202-101500-ABCDEFG.db",
        "user (Ann's conflicted copy 2026-12-02).db",
    )
    before = user.path.read_bytes()

    outcome = run(user.path.parent)

    assert (outcome.code, keys(user.path.parent)) == (0, ["user.db"])
    assert "passed over 7 databases" in outcome.err
    assert {path.read_bytes() for path in copies} == {before} != {user.path.read_bytes()}


@pytest.mark.parametrize(
    ("globs", "left"),
    [
        (["old"], ["a.bak.db", "user.db"]),
        (["./old/", "*.bak.db"], ["team/old/c.db", "user.db"]),
        (["team/*"], ["a.bak.db", "old/b.db", "user.db"]),
    ],
)
def test_exclude_takes_a_name_at_any_depth_or_a_path(user, run, globs, left):
    copied(user, "a.bak.db", "old/b.db", "team/old/c.db")
    outcome = run(user.path.parent, "--json", *(f"--exclude={glob}" for glob in globs))
    assert (keys(user.path.parent), outcome.json["passed_over"]) == (left, 4 - len(left))


def test_lost_and_found_and_our_own_home_are_neither_users_nor_failures(user, run, monkeypatch):
    source = user.path.parent
    monkeypatch.setenv("AMICUS_HOME", str(source / "data"))
    demo.generate(source / "data" / "demo", 2, as_of=NOW)
    User(source / "lost+found" / "recovered.db").path.parent.chmod(0)
    for _ in range(2):
        outcome = run(source, "--json")
        assert (outcome.code, outcome.json["users"], outcome.json["skipped"]) == (0, 1, [])
    (source / "lost+found").chmod(0o700)


def test_a_file_and_a_symbolic_link_to_it_are_one_user(user):
    user.used("2026-12-01", 5).path.with_name("a-link.db").symlink_to(user.path.name)
    months = refresh(user.path.parent).table("monthly_usage")
    assert months["user_key", "query_count"].rows() == [("user.db", 5)]


@pytest.mark.parametrize("name", ["~", "~old"])
def test_a_folder_whose_name_begins_with_a_tilde_is_that_folder(tmp_path, run, monkeypatch, name):
    meant, other = User(tmp_path / name / "a.db"), User(tmp_path / "home" / "b.db")
    monkeypatch.setenv("HOME", str(other.path.parent))
    monkeypatch.chdir(tmp_path)
    before = contents(other.path.parent)
    assert run(f"./{name}").code == 0
    assert (bool(meant.cached()), contents(other.path.parent)) == (True, before)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_two_names_that_are_spelled_alike_are_two_users(user):
    one, other = map(User, copied(user, os.fsdecode(b"\xff.db"), "\\xff.db"))
    one.read("job", 1)
    other.read("job", 1, 2)
    for _ in range(2):
        assert refresh(user.path.parent).table("profiles").height == 3
        assert "Studied 1 chapter" in one.cached()[0] and "Studied 2 chapters" in other.cached()[0]
