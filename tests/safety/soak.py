"""The long proofs: `python -m tests.safety.soak [--seed N] [PROOF ...]`. Exits 1 if one fails.

Each prints its table of docs/safety.md, as Markdown.
"""

import argparse
import json
import os
import platform
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from functools import partial
from itertools import product
from pathlib import Path

import amicus
from amicus import limits
from amicus.fleet.batches import publish_batch
from tests.helpers import NOW
from tests.safety import damage, files, kills, lock_times, races, scale
from tests.safety.processes import finished, started_run

_RACE_SECONDS = 12
_FILES_TIMED, _BATCH = 120, 20
_SCENES = {
    kills.first_run: "Never written by us",
    kills.old_schema: "From before the chat tables",
    kills.later_run: "Written earlier",
    kills.rollback_journal: "With a rollback journal",
}
_LOCK_COLUMNS = ("Our locks", "Held, in ms: median, p99, max")


def kill(folder, seed):
    stages = ("migration", "write-back", "commit", "checkpoint", "close")
    _header("File", *(f"In {stage}" for stage in stages), "Old", "New", "Harmed", "Right next run")
    held = True
    for scene, name in _SCENES.items():
        tally = kills.kill_workers(folder / scene.__name__, scene, 125, seed=seed)
        old, new = tally.left["old"], tally.left["new"]
        landed = (tally.landed[stage] for stage in stages)
        _row(name, *landed, old, new, tally.left.total() - old - new, tally.mended)
        held &= tally.left.keys() == {"old", "new"} and tally.mended == 125
    return held


def race(folder, seed):
    apps = {races.SHIPPED: "As shipped", races.WAITING: "Waits"}
    habits = {"other": "other tables", "sources": "our sources"}
    # Slowly enough for some runs to get a write in, and then almost without pause.
    paces = (("other", races.STEADY), ("sources", 0.2), *product(habits, [races.RESTLESS]))
    counts = ("Writes", "Failed", "Lost", "Runs", "Deferred", "Stale")
    _header("App", "Writes to", "Pause", *counts, *_LOCK_COLUMNS)
    held = True
    for timeout, (habit, pause) in product(apps, paces):
        user = files.reader(folder / f"{timeout}-{habit}-{pause}.db")
        t = races.race(user, habit, _after(_RACE_SECONDS), timeout=timeout, pause=pause, seed=seed)
        found = (t.writes + t.refused, t.refused, t.lost, t.runs, t.deferred, t.stale)
        _row(apps[timeout], habits[habit], f"{pause * 1000:g} ms", *found, *_spread(t.holds))
        held &= not (t.lost or t.stale or t.failures or (timeout and t.refused))
        held &= bool(t.written) or pause == races.RESTLESS
    return held


def locks(folder, seed):
    _header("File", "Act", "App", *_LOCK_COLUMNS)
    held = True
    for scene, name in _SCENES.items():
        original = scene(folder / scene.__name__ / "user.db").path
        acts = {"A run": partial(_publish, kills.update_for(original))}
        if scene is kills.later_run:
            acts |= {"`hide`": _hide, "For comparison: an insert of one row": _insert}
        for (act, write), app in product(acts.items(), ("Open", "Closed")):
            holds = _holds_on_copies(original, write, app_is_open=app == "Open")
            _row(name, act, app, *_spread(holds))
            held &= len(holds) >= _FILES_TIMED
    return held


def damaged(folder, seed):
    def command(source):
        with started_run(source) as run:
            code, out, err = finished(run)
        assert (code, err) == (1, ""), err
        return {Path(file["path"]).name: file["error"] for file in json.loads(out)["failed"]}

    tally = damage.damage_files(folder, 1_000, seed=seed, run=command)
    _header("Outcome", "Files")
    _row("Listed with a cause; the file and its `-wal` unchanged", tally.causes.total())
    _row("Written; every row of the app's that could be read is still there", tally.written)
    _row("Harmed", ", ".join(tally.harmed) or 0)
    _row("Sound files in the same folder, written as they would be alone", f"{tally.good} of 112")
    return not tally.harmed and tally.good == 112


def size(folder, seed):
    _header("Heavy users in one file", "Rows", "Time", "Peak memory")
    costs = {}
    for times in (1, 10, 30, limits.ROWS_PER_FILE // scale.ROWS + 1):
        path = scale.heavy_user(folder / f"{times}.db", times).path
        cost = costs[times] = scale.cost(path)
        path.unlink()
        took = f"{'Refused in ' if cost['failed'] else ''}{cost['seconds']:.2f} s"
        _row(times, times * scale.ROWS, took, f"{cost['mib']:.0f} MiB")
    *below, past = costs.values()
    is_linear = all(
        costs[more][unit] <= 1.5 * more / less * costs[less][unit]
        for less, more in ((1, 10), (10, 30))
        for unit in ("seconds", "mib")
    )
    return is_linear and bool(past["failed"]) and not any(cost["failed"] for cost in below)


PROOFS = {proof.__name__: proof for proof in (race, locks, kill, damaged, size)}


def _after(seconds):
    deadline = time.monotonic() + seconds
    return lambda tally: time.monotonic() > deadline


def _publish(update, paths):
    publish_batch([(str(path), update) for path in paths])


def _hide(paths):
    for path in paths:
        with amicus.open(path) as db:
            db.profile.hide("scholars", as_of=NOW)


def _insert(paths):
    for path in paths:
        with closing(sqlite3.connect(path, isolation_level=None)) as con:
            for statement in ("BEGIN IMMEDIATE", races.SAVE_A_TOPIC, "COMMIT"):
                con.execute(statement)


def _holds_on_copies(original, write, *, app_is_open):
    holds = []
    for _ in range(_FILES_TIMED // _BATCH):
        folder = Path(tempfile.mkdtemp(dir=original.parent))
        paths = [files.copy(original, folder / f"{n}.db") for n in range(_BATCH)]
        with ExitStack() as apps:
            for path in paths:
                with path.open("rb") as file:
                    os.fsync(file)  # Or our sync would pay for the copy.
                if app_is_open:
                    app = apps.enter_context(closing(sqlite3.connect(path, isolation_level=None)))
                    app.execute(races.SAVE_A_TOPIC)
            with lock_times.recorded() as found:
                write(paths)
        holds += found
    return holds


def _spread(seconds):
    if not (ms := sorted(1000 * each for each in seconds)):
        return 0, "Never"
    return len(ms), f"{statistics.median(ms):.1f}, {ms[int(0.99 * len(ms))]:.1f}, {ms[-1]:.1f}"


def _header(*names):
    _row(*names)
    print("|---" * len(names) + "|")


def _row(*cells):
    print("|", " | ".join(f"{c:,}" if isinstance(c, int) else c for c in cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proofs", nargs="*", metavar="PROOF", help=", ".join(PROOFS))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if unknown := set(args.proofs) - PROOFS.keys():
        parser.error(f"no such proof: {', '.join(sorted(unknown))}")
    for name in list(os.environ):
        if name.startswith("AMICUS_") or name == "DAGSTER_HOME":
            del os.environ[name]
    versions = f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    print(f"{platform.system()}, {versions}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    all_held = True
    for name in args.proofs or PROOFS:
        print(f"\n{name}\n", flush=True)
        started = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="amicus-soak-") as scratch:
            os.environ["AMICUS_HOME"] = f"{scratch}/home"
            held = PROOFS[name](Path(scratch), args.seed)
        print(f"\n{'held' if held else 'FAILED'} ({time.monotonic() - started:.0f} s)", flush=True)
        all_held &= held
    return 0 if all_held else 1


if __name__ == "__main__":
    sys.exit(main())
