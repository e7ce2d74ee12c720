"""Two runs on one source."""

import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from subprocess import PIPE, Popen

import time_machine

from tests.helpers import folder_for, refresh
from tests.processes import until

_HOLD = """
import pathlib, sys
from amicus.warehouse import lock
with lock.claimed(pathlib.Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


def test_a_run_waits_for_another_whatever_its_own_clock_says(user, caplog):
    command = [sys.executable, "-c", _HOLD, folder_for(user.path)]
    with ThreadPoolExecutor(1) as thread, Popen(command, stdin=PIPE, stdout=PIPE) as holder:
        holder.stdout.readline()
        with time_machine.travel(timedelta(minutes=1)) as clock:
            waiting = thread.submit(refresh, user.path)
            until(lambda: f"process {holder.pid}" in caplog.text, "the wait")
            clock.shift(timedelta(hours=2))
            holder.stdin.close()
            assert list(waiting.result().report.written) == ["user.db"]
