"""`amicus run` beside the baseline script: `python -m benchmarks.fleet [--users N]`.

Each gets its own copy of one seeded fleet, about 0.43 GB per 1,000 users. They take turns, several
times over, since a shared machine's speed drifts by more than they differ. After the runs, our
files and the baseline's must hold the same results.
"""

import argparse
import random
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import NamedTuple

import dask
from dask.system import CPU_COUNT
from distributed import LocalCluster

from amicus import demo, times
from benchmarks.commands import Timing, timed

START = datetime(2026, 12, 20, 3, tzinfo=UTC)
CHANGED = 0.05
FIRST_RUNS = 3
HOURS = (1, 2, 3, 4, 5)  # After START, for the runs an hour apart,
DAYS = (29, 53, 77)  # and for those a day apart.


class Turn(NamedTuple):
    """The same work, done by each."""

    ours: Timing
    baseline: Timing
    with_history: Timing


def ours(
    folder: Path, as_of: datetime, *flags: object, command: str = "run", memory: bool = False
) -> Timing:
    arguments = (command, folder, "--as-of", as_of, "--json", *flags)
    return timed("amicus", *arguments, memory=memory, AMICUS_HOME=f"{folder}-home", DAGSTER_HOME="")


def baseline(folder: Path, as_of: datetime) -> Timing:
    return timed("benchmarks.plain_loop", folder, "--as-of", as_of)


def use_the_app(folders: list[Path], at: datetime) -> None:
    """The same few people in each copy read a chapter and ask a question."""
    names = sorted(path.name for path in folders[0].glob("*.db"))
    for name in random.Random(str(at)).sample(names, round(len(names) * CHANGED)):
        for folder in folders:
            with closing(sqlite3.connect(folder / name)) as con, con:
                con.execute(
                    "INSERT OR REPLACE INTO reading_progress VALUES ('jude', 1, ?)",
                    (times.to_app(at),),
                )
                con.execute(
                    "INSERT INTO amicus_usage VALUES (?, 1)"
                    " ON CONFLICT DO UPDATE SET query_count = query_count + 1",
                    (str(at.date()),),
                )


def stored(path: Path) -> list[object]:
    with closing(sqlite3.connect(path)) as con:
        tables = ("partner_profile_cache", "amicus_usage_monthly")
        return [con.execute(f"SELECT * FROM {table}").fetchall() for table in tables]


def compare(work: str, turns: list[Turn]) -> None:
    """Print medians. A speed-up is the median of each turn's, with the lowest and the highest."""
    mine, loop, in_dagster = zip(*turns, strict=True)
    cells = [f"{median(run.summary[count] for run in mine):,}" for count in ("read", "written")]
    cells.append(f"{median(run.seconds for run in loop):.1f} s")
    for runs in (mine, in_dagster):
        ratios = [looped.seconds / run.seconds for looped, run in zip(loop, runs, strict=True)]
        spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""
        cells += [f"{median(run.seconds for run in runs):.1f} s", f"{median(ratios):.2f}x{spread}"]
    print(f"| {work} | {len(turns)} | {' | '.join(cells)} |", flush=True)


def copied(fleet: Path, folder: Path) -> Path:
    """Copy just before a first run, so that the page cache favours nobody."""
    remove(folder)
    return shutil.copytree(fleet, folder)


def remove(folder: Path) -> None:
    for path in filter(Path.exists, (folder, Path(f"{folder}-home"))):
        shutil.rmtree(path)


def on_dask(folder: Path) -> Timing:
    """On a cluster that is already started, as docs/performance.md starts it."""
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    quiet = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}
    with dask.config.set(quiet), LocalCluster(n_workers=2 * CPU_COUNT, **local) as cluster:
        return ours(folder, START, "--scheduler", cluster.scheduler_address)


def side_by_side(scratch: Path, users: int) -> Timing:
    """Returns a first run of ours, with its memory."""
    demo.generate(fleet := scratch / "fleet", users, as_of=START)
    mine, loop, recorded = (scratch / name for name in ("ours", "plain", "history"))
    floor = timed("benchmarks.floor", copied(fleet, mine), "--as-of", START)
    cluster = on_dask(copied(fleet, mine))
    watched = ours(copied(fleet, mine), START, memory=True)

    def first_turn() -> Turn:
        return Turn(
            ours(copied(fleet, mine), START),
            baseline(copied(fleet, loop), START),
            ours(copied(fleet, recorded), START, "--history"),
        )

    def later_turn(hours: int, *, with_changes: bool = True) -> Turn:
        now = START + timedelta(hours=hours)
        if with_changes:
            use_the_app([mine, recorded, loop], now - timedelta(minutes=30))
        return Turn(ours(mine, now), baseline(loop, now), ours(recorded, now, "--history"))

    heads = "Read | Written | Baseline | `amicus run` | Speed-up | With `--history` | Speed-up"
    print(f"| {users:,} users | Turns | {heads} |\n|---|{'--:|' * 8}")
    compare("First run", firsts := [first_turn() for _ in range(FIRST_RUNS)])
    compare(f"An hour later, {CHANGED:.0%} changed", list(map(later_turn, HOURS)))
    compare(f"A day later, {CHANGED:.0%} changed", list(map(later_turn, DAYS)))
    compare("Nothing to do", [later_turn(DAYS[-1], with_changes=False)])
    (rules := scratch / "rules.toml").write_text("tradition_share = 0.5")
    plan = ours(mine, START + timedelta(hours=DAYS[-1]), "--rules", rules, command="plan")

    first = median(turn.ours.seconds for turn in firsts)
    busy = [median(run.busy_seconds for run in runs) for runs in zip(*firsts, strict=True)]
    print(
        f"\nA first run takes {busy[0]:.1f} s of processor time, and the baseline {busy[1]:.1f} s."
    )
    print(f"Its own process has {watched.own_seconds / watched.busy_seconds:.0%} of that.")
    print(f"The lower bound: {floor.seconds:.1f} s ({floor.busy_seconds:.1f} s of processor time).")
    print(
        f"On Dask: {cluster.seconds:.1f} s. On the pool, just afterwards: {watched.seconds:.1f} s."
    )
    print(
        f"A plan for a new rule, which changes {plan.summary['changed']:,} profiles:"
        f" {plan.seconds:.1f} s, {plan.seconds / first:.2f}x a first run."
    )
    ours_too = (*mine.glob("*.db"), *recorded.glob("*.db"))
    if differing := [path.name for path in ours_too if stored(path) != stored(loop / path.name)]:
        sys.exit(f"{len(differing)} files differ from the baseline's, such as {differing[0]}")
    for folder in (fleet, mine, recorded, loop):
        remove(folder)
    return watched


def first_run(scratch: Path, users: int) -> Timing:
    demo.generate(folder := scratch / str(users), users, as_of=START)
    timing = ours(folder, START, memory=True)
    remove(folder)
    return timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=10_000)
    parser.add_argument("--also", type=int, nargs="*", default=[], help="more sizes of first run")
    parser.add_argument("--scratch", type=Path, default=Path(".bench"), help="on a real disk")
    args = parser.parse_args()
    args.scratch.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.scratch) as name:
        scratch = Path(name).absolute()
        first_run(scratch, 1)  # Compiles our code and warms the page cache with it.
        firsts = {args.users: side_by_side(scratch, args.users)}
        firsts |= {n: first_run(scratch, n) for n in (max(args.users // 4, 2), *args.also)}
    print("\n| Users | First run | Per user | Peak memory |\n|--:|--:|--:|--:|")
    for users, timing in sorted(firsts.items()):
        each, peak = timing.seconds / users * 1000, timing.peak_megabytes
        print(f"| {users:,} | {timing.seconds:.1f} s | {each:.2f} ms | {peak:.0f} MB |")


if __name__ == "__main__":
    main()
