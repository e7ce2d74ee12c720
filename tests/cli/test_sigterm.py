"""SIGTERM stops a command as Ctrl-C does."""

import gzip
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from tests.fleet.conftest import contents

WAITS = """
import time
from amicus.extend import Extension, Section

def wait(facts):
    print("waiting", flush=True)
    time.sleep(120)

extension = Extension(sections=[Section(name="waits", rule="never", find=wait)])
"""
AS_PROCESS_1 = ["unshare", "--pid", "--fork", "--kill-child"]
IN_THE_BACKGROUND = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]  # As `amicus run &` starts.


@pytest.mark.parametrize(
    ("start", "command"),
    [
        ([], ["run", "--history"]),
        (AS_PROCESS_1, ["run"]),
        (IN_THE_BACKGROUND, ["profile", "show"]),
    ],
    ids=["through Dagster", "as process 1", "in the background"],
)
@pytest.mark.slow
def test_it_is_interrupted_and_leaves_no_copy(user, tmp_path, home, start, command):
    if start and (not shutil.which(start[0]) or subprocess.run([*start, "true"]).returncode):
        pytest.skip(f"{start[0]} cannot be used here")
    (tmp_path / "waits.py").write_text(WAITS)
    (tmp_path / "amicus.toml").write_text(
        'write_back = false\nrules.extensions = ["waits:extension"]'
    )
    backup = tmp_path / "user.db.gz"
    backup.write_bytes(gzip.compress(user.with_all_six_sections().path.read_bytes()))
    arguments = [*command, backup, "--config", tmp_path / "amicus.toml"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

    with subprocess.Popen([*start, sys.executable, "-m", "amicus", *arguments], **pipes) as started:
        try:
            assert started.stdout.readline() == "waiting\n"
            process = psutil.Process(started.pid)
            (process.children()[0] if start == AS_PROCESS_1 else process).terminate()
            _, errors = started.communicate(timeout=60)
        finally:
            started.kill()

    assert (started.returncode, errors.strip()) == (130, "amicus: interrupted")
    assert contents(home, "copy.db*") == {}


def test_the_callers_own_handler_is_put_back(cli):
    before = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        assert (cli("config").code, signal.getsignal(signal.SIGTERM)) == (0, signal.SIG_IGN)
    finally:
        signal.signal(signal.SIGTERM, before)
