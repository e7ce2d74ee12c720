"""`amicus serve` as a process, under load."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from amicus import demo
from amicus.api import app as api
from amicus.api import queues as turns
from benchmarks.serve import ask, serving
from tests.helpers import NOW, Run
from tests.other_program import other_program

pytestmark = pytest.mark.live


def lock(app):
    app("PRAGMA locking_mode = EXCLUSIVE")
    app("BEGIN EXCLUSIVE")


def test_16_clients_get_right_answers_while_a_run_writes_and_one_file_is_locked(tmp_path):
    locked, *paths = demo.generate(tmp_path, 201, as_of=NOW)
    run = [sys.executable, "-m", "amicus", "run", tmp_path, "--no-history", "--as-of", str(NOW)]
    with serving(tmp_path, "--as-of", NOW) as address, other_program(locked) as app:
        lock(app)

        def client(keys):
            answers = []
            while len(answers) < len(keys) or running.poll() is None:
                key = keys[len(answers) % len(keys)]
                answers.append((key, *ask(address, key)))
                time.sleep(0.2)  # Leaves the run some of the processor.
            return answers

        shares = [[locked.name, *(path.name for path in paths[n::16])] for n in range(16)]
        with subprocess.Popen([*run, "--force"]) as running, ThreadPoolExecutor(16) as clients:
            answers = [answer for some in clients.map(client, shares) for answer in some]

    report = Run(tmp_path).report
    assert (list(report.failed), len(report.written)) == ([locked.name], 200)
    right = dict(Run(tmp_path).table("profiles").select("user_key", "profile_prose").rows())
    assert {(key, status, body.get("prose")) for key, status, body in answers} == {
        (locked.name, 503, None),
        *((key, 200, prose) for key, prose in right.items()),
    }


def test_more_callers_of_a_locked_file_than_threads_hold_up_nobody_else(source):
    with serving(source) as address, other_program(source / "ann.db") as app:
        assert ask(address, "bob.db")[0] == 200
        lock(app)
        waited, gave_up = [], threading.Event()

        def locked_out(_):
            began = time.monotonic()
            status, _ = ask(address, "ann.db")
            waited.append(time.monotonic() - began)
            if waited[-1] >= turns.WAIT_SECONDS:
                gave_up.set()
            return status

        with ThreadPoolExecutor(2 * api.THREADS) as clients:
            statuses = clients.map(locked_out, range(2 * api.THREADS))
            while not waited:
                time.sleep(0.01)
            assert ask(address, "bob.db")[0] == 200
            assert not gave_up.is_set()  # It was answered while the first callers still waited.
            assert set(statuses) == {503}
        assert gave_up.is_set()
        app("ROLLBACK")
        app("PRAGMA locking_mode = NORMAL")
        app("SELECT count(*) FROM sqlite_master")
        assert ask(address, "ann.db")[0] == 200
