"""The long proofs: `python -m tests.safety.soak [--seed N] [PROOF ...]`. Exits 1 if one fails."""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from amicus import limits
from tests.safety import damage, files, kills, races, scale
from tests.safety.processes import finished, started_run


def kill(folder, seed):
    tallies = [
        kills.kill_workers(folder / scene.__name__, scene, 125, seed=seed) for scene in kills.SCENES
    ]
    total = kills.Tally()
    for tally in tallies:
        total.kinds += tally.kinds
        total.landed += tally.landed
        total.left += tally.left
        total.mended += tally.mended
    print(f"  {total.left.total()} kills, at a {_counts(total.kinds)}")
    print(f"  landed in: {_counts(total.landed)}")
    print(f"  left: {_counts(total.left)}; {total.mended} right after the next run")
    return total.left.keys() == {"old", "new"} and total.mended == 500


def race(folder, seed):
    held = True
    for habit, what in (
        ("other", "tables that we do not read"),
        ("sources", "tables that we read"),
    ):
        tally = races.race(files.reader(folder / f"{habit}.db"), habit, writes=50_000)
        print(f"  {tally.writes:,} app writes to {what}: {tally.lost} lost")
        print(f"    {tally.runs} runs: {len(tally.failures)} failed, {tally.stale} stale results")
        print(f"    write lock held: {_spread(tally.holds)}")
        print(f"    held for the last resort: {_spread(tally.last_resorts)}")
        print(f"    the app's longest wait: {tally.longest_wait * 1000:.0f} ms")
        held &= not (tally.lost or tally.stale or tally.failures)
    return held and bool(tally.last_resorts)


def damaged(folder, seed):
    def command(source):
        with started_run(source) as run:
            code, out, err = finished(run)
        assert (code, err) == (1, ""), err
        return {Path(file["path"]).name: file["error"] for file in json.loads(out)["failed"]}

    tally = damage.damage_files(folder, 1_000, seed=seed, run=command)
    print(f"  {tally.causes.total()} listed and left alone: {_counts(tally.causes)}")
    print(f"  {tally.written} written with nothing lost; harmed: {tally.harmed or 'none'}")
    print(f"  {tally.good} of 112 sound files among them written")
    return not tally.harmed and tally.good == 112


def size(folder, seed):
    costs = {}
    for times in (1, 10, 30, limits.ROWS_PER_FILE // scale.ROWS + 1):
        path = scale.heavy_user(folder / f"{times}.db", times).path
        cost = costs[times] = scale.cost(path)
        path.unlink()
        figures = f"{cost['seconds']:.2f} s, {cost['mib']:.0f} MiB"
        print(f"  {times} x a heavy user, {times * scale.ROWS:,} rows: {figures}", *cost["failed"])
    *below, past = costs.values()
    is_linear = all(
        costs[more][unit] <= 1.5 * more / less * costs[less][unit]
        for less, more in ((1, 10), (10, 30))
        for unit in ("seconds", "mib")
    )
    return is_linear and bool(past["failed"]) and not any(cost["failed"] for cost in below)


PROOFS = {proof.__name__: proof for proof in (kill, race, damaged, size)}


def _counts(counter):
    return ", ".join(f"{name} ({count})" for name, count in counter.most_common())


def _spread(seconds):
    if not seconds:
        return "never"
    ms = sorted(1000 * each for each in seconds)
    median, p99 = statistics.median(ms), ms[int(0.99 * len(ms))]
    return f"{len(ms)} times, median {median:.1f} ms, p99 {p99:.1f} ms, max {ms[-1]:.1f} ms"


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
    all_held = True
    for name in args.proofs or PROOFS:
        print(name, flush=True)
        started = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="amicus-soak-") as scratch:
            os.environ["AMICUS_HOME"] = f"{scratch}/home"
            held = PROOFS[name](Path(scratch), args.seed)
        print(f"  {'held' if held else 'FAILED'} ({time.monotonic() - started:.0f} s)", flush=True)
        all_held &= held
    return 0 if all_held else 1


if __name__ == "__main__":
    sys.exit(main())
