"""The long proofs: `python -m tests.safety.soak [--seed N] [--scale X] [PROOF ...]`.

Each prints a table, which docs/safety.md sums up. The exit code is 1 if a promise is broken.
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
from pathlib import Path
from typing import NamedTuple

import amicus
from amicus import limits
from tests.helpers import NOW, User, refresh
from tests.other_program import other_program
from tests.safety import damage, extremes, files, kills, lock_times, races, scale
from tests.safety.processes import capped, finished, started_run

_SCENES = {
    kills.first_run: "Never written by us",
    kills.old_schema: "From before the chat tables",
    kills.later_run: "Written earlier",
    kills.rollback_journal: "With a rollback journal",
}
_HABITS = {"other": "Other tables", "sources": "Our sources"}
_RACE_SECONDS, _LAUNCH_SECONDS = 8, 25
_KILLS_PER_SCENE, _DAMAGED_FILES, _FILES_TIMED = 125, 1_000, 50


class Trial(NamedTuple):
    folder: Path
    seed: int
    scale: float

    def scaled(self, count):
        return max(round(count * self.scale), 1)

    def race(self, habit, seconds, *, must_write=False, **manner):
        user = files.reader(Path(tempfile.mkdtemp(dir=self.folder), "user.db"))
        deadline = time.monotonic() + self.scaled(seconds)

        def until(tally):  # A busy machine may need longer, to get one write in.
            has_enough = tally.written or tally.runs > 30 if must_write else tally.runs
            return has_enough and time.monotonic() > deadline

        return races.race(user, habit, until, seed=self.seed, **manner)


def shipped(trial):
    """The shipped app, beside default runs"""
    paces = [(habit, pause) for pause in (races.STEADY, races.RESTLESS) for habit in _HABITS]
    for t in _races(trial, paces):
        yield "every run defers, and takes no lock", t.deferred == t.runs and not t.holds
        yield from _promises_to_the_app(t)


def waiting(trial):
    """An app that waits, beside runs with `--app-waits`"""
    slow = ("other", races.STEADY), ("sources", 0.5)  # So that some runs get a write in.
    paces = [*slow, *((habit, races.RESTLESS) for habit in _HABITS)]
    tallies = list(_races(trial, paces, timeout=races.WAITING, app_waits=True))
    yield "some runs write", any(t.written for t in tallies)
    for t in tallies:
        yield from _promises_to_the_app(t)


def launching(trial):
    """An app that launches and quits"""
    counts = ("Launches", "Failed", "Lost", "Runs", "Written", "Deferred")
    _header("Runs have", *counts, "Window per run")
    for days_apart, name in ((8, "A profile to write"), (0, "Nothing to write")):
        manner = {"pause": races.STEADY, "days_apart": days_apart}
        t = trial.race("launches", _LAUNCH_SECONDS, must_write=bool(days_apart), **manner)
        failed = t.failed_launches + t.refused
        launches = t.writes + failed
        # Launches come at random, so the share that fails is the share of the time that we block.
        window = f"{1000 * t.seconds * failed / launches / t.runs:.1f} ms"
        _row(name, launches, failed, t.lost, t.runs, t.written, t.deferred, window)
        yield "no committed write is lost, and no file fails", not (t.lost or t.failures)
        yield "runs write if and only if they have to", bool(t.written) == bool(days_apart)


def locks(trial):
    """Lock times"""
    _header("File", "Act", "Our locks", "Held, in ms: median, p99, max")
    count = trial.scaled(_FILES_TIMED)
    for scene, name in _SCENES.items():
        original = scene(trial.folder / scene.__name__ / "user.db").path
        acts = [("A run", _run, False)]
        if scene is kills.later_run:
            acts += [
                ("A run with `--app-waits`, app open", partial(_run, app_waits=True), True),
                ("`hide`, app open", _hide, True),
                ("For comparison: an insert of one row", _insert, True),
            ]
        for act, write, app_is_open in acts:
            ms = sorted(1000 * s for s in _holds_on_copies(original, count, write, app_is_open))
            spread = statistics.median(ms), ms[int(0.99 * len(ms))], ms[-1]
            _row(name, act, len(ms), ", ".join(f"{each:.1f}" for each in spread))
            yield "each file takes one lock or two", count <= len(ms) <= 2 * count


def kill(trial):
    """Kills"""
    stages = ("migration", "write-back", "commit", "checkpoint", "close")
    _header("File", *(f"In {stage}" for stage in stages), "Old", "New", "Harmed", "Right next run")
    count = trial.scaled(_KILLS_PER_SCENE)
    for scene, name in _SCENES.items():
        tally = kills.kill_workers(trial.folder / scene.__name__, scene, count, seed=trial.seed)
        old, new = tally.left["old"], tally.left["new"]
        landed = (tally.landed[stage] for stage in stages)
        _row(name, *landed, old, new, tally.left.total() - old - new, tally.mended)
        yield "each file is wholly old or wholly new", old + new == tally.left.total()
        yield "kills land both before and after the commit (or raise --scale)", old and new
        yield "the next run finishes each file", tally.mended == count


def damaged(trial):
    """Damaged files"""
    count = trial.scaled(_DAMAGED_FILES)
    tally = damage.damage_files(trial.folder, count, seed=trial.seed, run=_failures_of_the_command)
    sound = len(range(0, count, 9))
    _header("Outcome", "Files")
    _row("Listed with a cause; the file and its `-wal` unchanged", tally.causes.total())
    _row("Written; every row of the app's that could be read is still there", tally.written)
    _row("Harmed", ", ".join(tally.harmed) or 0)
    _row("Sound files among them, written as they would be alone", f"{tally.good} of {sound}")
    yield "no file is harmed, or harms another", not tally.harmed and tally.good == sound


def extreme(trial):
    """Extreme values"""
    cases = extremes.CASES[: trial.scaled(len(extremes.CASES))]
    report, is_neighbour_unaffected = extremes.run_on(trial.folder, cases)
    _header("Files", "Written", "Failed")
    _row(len(cases) + 1, len(report.written), len(report.failed))
    yield "every file is written", len(report.written) == len(cases) + 1
    yield "no value reaches another user", is_neighbour_unaffected


def size(trial):
    """Size"""
    _header("Heavy users in one file", "Rows", "Time", "Peak memory")
    costs = {}
    for times in (1, 10, 30, limits.ROWS_PER_FILE // scale.ROWS + 1):
        path = scale.heavy_user(trial.folder / f"{times}.db", times).path
        cost = costs[times] = scale.cost(path)
        path.unlink()
        took = f"{'Refused in ' if cost['failed'] else ''}{cost['seconds']:.2f} s"
        _row(times, times * scale.ROWS, took, f"{cost['mib']:.0f} MiB")
    *below, past = costs.values()
    yield "only a file past the limit fails", past["failed"] and not any(c["failed"] for c in below)
    for less, more in ((1, 10), (10, 30)):
        for unit in ("seconds", "mib"):
            is_linear = costs[more][unit] <= 1.5 * more / less * costs[less][unit]
            yield f"{unit} grow no faster than rows", is_linear


def huge(trial):
    """600 MB in one column"""
    _header("In", "The run says", "Its neighbour")
    for cells in (1, 600):
        source = trial.folder / str(cells)
        neighbour, user = files.reader(source / "neighbour.db"), User(source / "huge.db")
        with closing(sqlite3.connect(user.path)) as con, con:
            con.executemany(
                "INSERT INTO reading_progress VALUES ('job', ?, zeroblob(?))",
                ((n, 600_000_000 // cells) for n in range(cells)),
            )
        failed = _failures_of_the_command(source, python=capped("RLIMIT_AS", 2_000_000 * 1024))
        user.path.unlink()
        cause, is_written = failed.pop("huge.db", ""), bool(neighbour.cached())
        _row(f"{cells} row{'s' * (cells > 1)}", cause, "Written" if is_written else "Not written")
        yield "it is refused by name, and alone", "the limit" in cause and is_written and not failed


# Each yields promises, and whether they held. Its docstring is its heading.
PROOFS = {
    f.__name__: f for f in (shipped, waiting, launching, locks, kill, damaged, extreme, size, huge)
}


def _races(trial, paces, **manner):
    counts = ("Writes", "Failed", "Lost", "Stale", "Runs", "Written", "Deferred")
    _header("The app writes to", "Pause", *counts)
    for habit, pause in paces:
        t = trial.race(habit, _RACE_SECONDS, pause=pause, **manner)
        found = (t.writes + t.refused, t.refused, t.lost, t.stale, t.runs, t.written, t.deferred)
        _row(_HABITS[habit], f"{pause * 1000:g} ms", *found)
        yield t


def _promises_to_the_app(tally):
    yield "none of the app's writes fails or is lost", not (tally.refused or tally.lost)
    yield "no stale result is published, and no file fails", not (tally.stale or tally.failures)


def _failures_of_the_command(source, **options):
    with started_run(source, "--no-history", **options) as run:
        code, out, err = finished(run)
    assert (code, err) == (1, ""), err
    return {Path(file["path"]).name: file["error"] for file in json.loads(out)["failed"]}


def _run(paths, **options):
    refresh(paths[0].parent, workers=1, **options)


def _hide(paths):
    for path in paths:
        with amicus.open(path) as db:
            db.profile.hide("scholars", as_of=NOW)


def _insert(paths):
    for path in paths:
        with closing(sqlite3.connect(path, isolation_level=None)) as con:
            for statement in ("BEGIN IMMEDIATE", races.SAVE_A_TOPIC, "COMMIT"):
                con.execute(statement)


def _holds_on_copies(original, count, write, app_is_open):
    folder = Path(tempfile.mkdtemp(dir=original.parent))
    paths = [files.copy(original, folder / f"{n}.db") for n in range(count)]
    with ExitStack() as apps:
        for path in paths:
            with path.open("rb") as file:
                os.fsync(file)  # Or our sync would pay for the copy.
            if app_is_open:
                apps.enter_context(other_program(path))(races.SAVE_A_TOPIC)
        with lock_times.recorded() as holds:
            write(paths)
    return holds


def _header(*names):
    _row(*names)
    print("|---" * len(names) + "|")


def _row(*cells):
    print("|", " | ".join(f"{c:,}" if isinstance(c, int) else c for c in cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proofs", nargs="*", metavar="PROOF", help=", ".join(PROOFS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies times and file counts")
    args = parser.parse_args()
    if unknown := set(args.proofs) - PROOFS.keys():
        parser.error(f"no such proof: {', '.join(sorted(unknown))}")
    for name in list(os.environ):
        if name.startswith("AMICUS_") or name == "DAGSTER_HOME":
            del os.environ[name]
    versions = f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    print(f"{platform.system()}, {versions}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    all_held = True
    for proof in map(PROOFS.get, args.proofs or PROOFS):
        print(f"\n### {proof.__doc__}\n", flush=True)
        started = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="amicus-soak-") as scratch:
            os.environ["AMICUS_HOME"] = f"{scratch}/home"
            promises = proof(Trial(Path(scratch), args.seed, args.scale))
            broken = sorted({promise for promise, held in promises if not held})
        verdict = f"BROKEN: {'; '.join(broken)}" if broken else "held"
        print(f"\n{verdict} ({time.monotonic() - started:.0f} s)", file=sys.stderr, flush=True)
        all_held &= not broken
    return 0 if all_held else 1


if __name__ == "__main__":
    sys.exit(main())
