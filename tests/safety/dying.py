"""A pool whose worker is killed: `python -m tests.safety.dying SPOOL MOMENT` prints the error."""

import multiprocessing
import signal
import sys
import time
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from amicus.errors import AmicusError
from amicus.fleet.workers import started_on_demand
from amicus.settings import Settings

LARGE = 5_000_000  # Bytes: far more than a pipe holds.


class KillsItsSender:
    def __reduce__(self):
        signal.raise_signal(signal.SIGKILL)


class KillsItsReader:
    def __reduce__(self):
        return signal.raise_signal, (signal.SIGKILL,)


def half_sendable(size):
    return bytes(size), KillsItsSender()


def sending(mapper):
    list(mapper(half_sendable, [LARGE]))


def reading(mapper):
    list(mapper(len, [(KillsItsReader(), bytes(LARGE))] * 4))


def starting(mapper):
    """The first worker dies while the pool is about to start the second."""
    start, started = BaseProcess.start, []

    def start_late(worker):
        if started:
            wait([started[0].sentinel])
            time.sleep(0.5)  # The pool closes its queue meanwhile.
        start(worker)
        started.append(worker)

    BaseProcess.start = start_late
    list(mapper(signal.raise_signal, [signal.SIGKILL] * 2))


def working(mapper):
    list(mapper(signal.raise_signal, [signal.SIGKILL]))


def streaming(mapper):
    """From outside, while both workers do little but send."""
    for number, _ in enumerate(mapper(bytes, [LARGE // 10] * 500)):
        if number == 5:
            multiprocessing.active_children()[0].kill()


def waiting(mapper):
    """An idle worker holds the lock of the queue of tasks."""
    list(mapper(len, [""] * 20))
    for worker in multiprocessing.active_children():
        worker.kill()
    list(mapper(len, [""] * 20))


MOMENTS = {f.__name__: f for f in (sending, reading, starting, working, streaming, waiting)}

if __name__ == "__main__":
    try:
        with started_on_demand(Settings(workers=2), Path(sys.argv[1])) as workers:
            mapper = workers(50)
            MOMENTS[sys.argv[2]](mapper)
    except AmicusError as error:
        print(error)
