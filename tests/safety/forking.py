"""A server that has had misses, and then forks: `python -m tests.safety.forking FOLDER`.

It prints what each child got, as a line of JSON.
"""

import json
import multiprocessing
import os
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

import amicus

AS_OF = "2026-12-20T12:00:00Z"


def report(name, value):
    print(json.dumps({name: value}), flush=True)


def miss(path):
    with amicus.open(path) as db:
        return db.profile.generate(force=True, as_of=AS_OF).prose


def in_a_child(name, work):
    """The child leaves through the interpreter's whole shutdown."""
    if not (pid := os.fork()):
        report(name, work())
        sys.exit()
    report(f"{name}: exit", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def serve(folder):
    path = folder / "user.db"
    with ThreadPoolExecutor(3) as threads:
        report("threads", list(threads.map(miss, [path] * 3)))
    in_a_child("grandchild", lambda: miss(path))
    with amicus.open(folder / "hiding.db") as db:
        report("explain", len(db.profile.explain(AS_OF)))
        report("hide", db.profile.hide("scholars", AS_OF).prose)
        report("months", [month.month for month in db.usage.monthly(live=True)])
    try:
        miss(folder / "broken.db")
    except amicus.FileError as error:
        report("error", error.cause)
    (helper,) = psutil.Process().children()
    helper.kill()
    os.waitid(os.P_PID, helper.pid, os.WEXITED | os.WNOWAIT)
    return miss(path)


def main(folder):
    # Python 3.12 and later warn any host that forks with threads running, as this one means to.
    warnings.filterwarnings("ignore", r"This process .* is multi-threaded", DeprecationWarning)
    report("parent", miss(folder / "user.db"))
    miss(folder / "heavy.db")  # Large enough for both engines to start their threads.
    in_a_child("idle", lambda: None)
    in_a_child("child", lambda: serve(folder))
    daemon = multiprocessing.get_context("fork").Process(
        target=lambda: report("daemon", miss(folder / "user.db")), daemon=True
    )
    daemon.start()
    daemon.join()
    report("daemon: exit", daemon.exitcode)
    report("parent again", miss(folder / "user.db"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
