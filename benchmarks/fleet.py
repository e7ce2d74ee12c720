"""`amicus run` beside the baseline script: `python -m benchmarks.fleet [--users N]`.

Each gets its own copy of one seeded fleet, about 0.43 GB per 1,000 users. After the runs, our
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

import dask
from dask.system import CPU_COUNT
from distributed import LocalCluster

from amicus import demo, times
from benchmarks import phases
from benchmarks.commands import Timing, timed

START = datetime(2026, 12, 20, 3, tzinfo=UTC)
CHANGED = 0.05


def ours(folder: Path, as_of: datetime, *flags: object, command: str = "run") -> Timing:
    arguments = (command, folder, "--as-of", as_of, "--json", *flags)
    return timed("amicus", *arguments, memory=True, AMICUS_HOME=f"{folder}-home", DAGSTER_HOME="")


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


def compare(work: str, mine: Timing, in_dagster: Timing, loop: Timing) -> None:
    read, written = mine.summary["read"], mine.summary["written"]
    cells = (f"{t.seconds:.1f} s | {loop.seconds / t.seconds:.2f}x" for t in (mine, in_dagster))
    print(f"| {work} | {read:,} | {written:,} | {loop.seconds:.1f} s |", " | ".join(cells), "|")
    sys.stdout.flush()


def on_dask(folder: Path) -> Timing:
    """On a cluster that is already started, as docs/performance.md starts it."""
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    quiet = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}
    with dask.config.set(quiet), LocalCluster(n_workers=2 * CPU_COUNT, **local) as cluster:
        return ours(folder, START, "--scheduler", cluster.scheduler_address)


def side_by_side(scratch: Path, users: int) -> Timing:
    """Returns our first run."""
    demo.generate(mine := scratch / "ours", users, as_of=START)
    loop, recorded = (shutil.copytree(mine, scratch / name) for name in ("plain", "history"))
    floor = timed("benchmarks.floor", shutil.copytree(mine, scratch / "floor"), "--as-of", START)
    shutil.rmtree(scratch / "floor")
    cluster = on_dask(shutil.copytree(mine, scratch / "dask"))
    shutil.rmtree(scratch / "dask")
    spent = []

    def all_three(work: str, hours: int, *, with_changes: bool = True) -> Timing:
        now = START + timedelta(hours=hours)
        if with_changes:
            use_the_app([mine, recorded, loop], now - timedelta(minutes=30))
        timing, looped = ours(mine, now), baseline(loop, now)
        in_dagster = ours(recorded, now, "--history")
        compare(work, timing, in_dagster, looped)
        busy = {"Processor time of `amicus run`": timing.busy_seconds}
        busy["Processor time of the baseline"] = looped.busy_seconds
        spent.append(phases.of_latest_run(scratch / "history-home", in_dagster.seconds) | busy)
        return timing

    heads = "Read | Written | Baseline | `amicus run` | Speed-up | With `--history` | Speed-up"
    print(f"| {users:,} users | {heads} |\n|---|{'--:|' * 7}")
    first = all_three("First run", 0, with_changes=False)
    all_three(f"An hour later, {CHANGED:.0%} changed", 1)
    all_three(f"A day later, {CHANGED:.0%} changed", 25)
    all_three("Nothing to do", 25, with_changes=False)
    last = START + timedelta(hours=25)
    (rules := scratch / "rules.toml").write_text("tradition_share = 0.5")
    plan = ours(mine, last, "--rules", rules, command="plan")

    print(
        f"\nThe lower bound: {floor.seconds:.1f} s ({floor.busy_seconds:.1f} s of processor time)."
    )
    print(f"Our first run takes {first.seconds / floor.seconds:.2f}x as long.")
    print(f"On Dask it takes {cluster.seconds / first.seconds:.2f}x the pool's time.")
    print(
        f"Its own process has {first.own_seconds / first.busy_seconds:.0%} of its processor time."
    )
    print(
        f"A plan for a new rule, which changes {plan.summary['changed']:,} profiles:"
        f" {plan.seconds:.1f} s, {plan.seconds / first.seconds:.2f}x a first run."
    )
    print("\n| Seconds, with `--history` | First run | An hour later | A day later |")
    print("|---|--:|--:|--:|")
    for phase in spent[0]:
        print(f"| {phase} | {' | '.join(f'{run[phase]:.1f}' for run in spent[:3])} |")
    ours_too = (*mine.glob("*.db"), *recorded.glob("*.db"))
    if differing := [path.name for path in ours_too if stored(path) != stored(loop / path.name)]:
        sys.exit(f"{len(differing)} files differ from the baseline's, such as {differing[0]}")
    for folder in (mine, recorded, loop):
        shutil.rmtree(folder)
    return first


def first_run(scratch: Path, users: int) -> Timing:
    demo.generate(folder := scratch / str(users), users, as_of=START)
    timing = ours(folder, START)
    shutil.rmtree(folder)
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
