"""Timing a whole command, with the peak memory of all its processes."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

_SAMPLE_SECONDS = 0.25


@dataclass(frozen=True)
class Timing:
    seconds: float
    busy_seconds: float  # Of all cores, whoever used them: measure on a quiet machine.
    own_seconds: float  # Of processor time in the command's own process, without its workers.
    peak_megabytes: float
    summary: dict[str, Any]


def timed(
    module: str,
    *args: object,
    memory: bool = False,
    may_fail: bool = False,
    prepare: Callable[[], object] | None = None,
    **environment: object,
) -> Timing:
    """Run `python -m MODULE ARGS`, which must print JSON. Watching memory slows it a little."""
    os.sync()  # So that it does not pay for what was written before it.
    command = [sys.executable, "-m", module, *map(str, args)]
    environment["PYTHONDONTWRITEBYTECODE"] = ""  # An installed package is compiled.
    env = os.environ | {name: str(value) for name, value in environment.items()}
    peaks, own, done = [0], [0.0], threading.Event()
    with tempfile.TemporaryFile() as output:
        started, busy_before = time.perf_counter(), _busy_seconds()
        process = psutil.Popen(
            command, stdout=output, stderr=subprocess.PIPE, env=env, preexec_fn=prepare
        )

        def watch() -> None:
            while memory and not done.wait(_SAMPLE_SECONDS):
                with suppress(psutil.Error):  # A process ended between two looks.
                    own.append(sum(process.cpu_times()[:2]))
                    peaks.append(sum(map(_bytes_of, [process, *process.children(True)])))

        watcher = threading.Thread(target=watch)
        watcher.start()
        _, errors = process.communicate()
        seconds, busy = time.perf_counter() - started, _busy_seconds() - busy_before
        done.set()
        watcher.join()
        if process.returncode not in (0, int(may_fail)):
            sys.exit(f"{' '.join(command)} failed:\n{errors.decode()}")
        output.seek(0)
        return Timing(seconds, busy, own[-1], max(peaks) / 1e6, json.load(output))


def _busy_seconds() -> float:
    spent = psutil.cpu_times()
    return float(spent.user + spent.system)


def _bytes_of(process: psutil.Process) -> int:
    # Resident memory counts shared libraries once for each process, so the sum errs high.
    return int(process.memory_info().rss)
