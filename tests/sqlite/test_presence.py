import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from amicus.sqlite.connection import Connection
from amicus.sqlite.presence import is_open_elsewhere
from tests.other_program import other_program
from tests.sqlite.programs import killed_after, sees_us


def test_an_idle_program_shows_until_it_closes(user):
    link = user.path.with_name("link.db")
    link.symlink_to(user.path)
    with other_program(user.path):
        assert is_open_elsewhere(str(user.path)) and is_open_elsewhere(str(link))
    assert not is_open_elsewhere(str(user.path)) and not is_open_elsewhere(str(link))


def test_our_own_connection_does_not_count_and_keeps_its_locks(connection):
    assert not is_open_elsewhere(connection.path)
    with other_program(connection.path):
        assert is_open_elsewhere(connection.path)
    assert sees_us(connection.path)


def test_a_killed_program_does_not_count(user):
    killed_after(user.path, "INSERT INTO amicus_usage VALUES ('2026-01-01', 1)")
    assert {p.name for p in user.path.parent.iterdir()} >= {"user.db-wal", "user.db-shm"}
    descriptors = len(os.listdir("/dev/fd"))  # noqa: PTH208
    assert not is_open_elsewhere(str(user.path))
    assert len(os.listdir("/dev/fd")) == descriptors  # noqa: PTH208


def test_a_missing_file_is_not_open(tmp_path):
    (tmp_path / "gone.db-shm").touch()
    assert not is_open_elsewhere(str(tmp_path / "gone.db"))
    assert not is_open_elsewhere(str(tmp_path / ("x" * 255)))


def test_a_probe_drops_no_lock_of_a_thread_that_opens_the_file_meanwhile(user, monkeypatch):
    killed_after(user.path, "INSERT INTO amicus_usage VALUES ('2026-01-01', 1)")
    close, opened = os.close, []

    def close_late(descriptor):
        opened.append(pool.submit(Connection.to_user_file, user.path))
        with pytest.raises(TimeoutError):
            opened[0].result(0.05)
        close(descriptor)

    with ThreadPoolExecutor() as pool, monkeypatch.context() as patch:
        patch.setattr(os, "close", close_late)
        assert not is_open_elsewhere(str(user.path))
    with opened[0].result():
        assert sees_us(user.path)


def test_a_program_outside_our_pid_namespace_shows(user):
    contained = ["unshare", "--pid", "--fork", "--mount-proc"]
    if not shutil.which("unshare") or subprocess.run([*contained, "true"]).returncode:
        pytest.skip("cannot make a pid namespace here")
    probe = "import sys, amicus.sqlite.presence as p; print(p.is_open_elsewhere(sys.argv[1]))"
    with other_program(user.path):
        said = subprocess.check_output([*contained, sys.executable, "-c", probe, user.path])
    assert said == b"True\n"
