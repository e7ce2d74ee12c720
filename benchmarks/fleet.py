"""`amicus run` beside the plain loop and the floor: `python -m benchmarks.fleet [--users N]`.

Each gets its own copy of one seeded fleet, about 0.43 GB per 1,000 users. After the runs, our
files and the plain loop's must hold the same results.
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

from amicus import demo, times
from benchmarks import phases
from benchmarks.commands import Timing, timed

START = datetime(2026, 12, 20, 3, tzinfo=UTC)
CHANGED = 0.05


def ours(folder: Path, as_of: datetime) -> Timing:
    arguments = ("run", folder, "--as-of", as_of, "--json")
    return timed("amicus", *arguments, memory=True, AMICUS_HOME=f"{folder}-home", DAGSTER_HOME="")


def plain(folder: Path, as_of: datetime) -> Timing:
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


def compare(work: str, mine: Timing, loop: Timing, home: Path) -> dict[str, float]:
    """Prints a row. Returns where the time went."""
    opened, written = mine.summary["opened"], mine.summary["written"]
    print(
        f"| {work} | {opened:,} | {written:,} | {mine.seconds:.1f} s | {loop.seconds:.1f} s"
        f" | {loop.seconds / mine.seconds:.2f}x |",
        flush=True,
    )
    return phases.of_latest_run(home, mine.seconds) | {
        "Processor time of the whole run": mine.busy_seconds,
        "Processor time of the plain loop": loop.busy_seconds,
    }


def side_by_side(scratch: Path, users: int) -> Timing:
    """Returns our first run."""
    demo.generate(mine := scratch / "ours", users, as_of=START)
    loop = shutil.copytree(mine, scratch / "plain")
    floor = timed("benchmarks.floor", shutil.copytree(mine, scratch / "floor"), "--as-of", START)
    shutil.rmtree(scratch / "floor")

    print(f"| {users:,} users | Opened | Written | `amicus run` | Plain loop | Speed-up |")
    print("|---|--:|--:|--:|--:|--:|")
    home = scratch / "ours-home"
    spent = [compare("First run", first := ours(mine, START), plain(loop, START), home)]
    for work, later in (("An hour", timedelta(hours=1)), ("A day", timedelta(hours=25))):
        use_the_app([mine, loop], START + later - timedelta(minutes=30))
        rerun = ours(mine, START + later), plain(loop, START + later)
        spent.append(compare(f"{work} later, {CHANGED:.0%} changed", *rerun, home))
    ratio = first.seconds / floor.seconds
    print(f"\nFloor: {floor.seconds:.1f} s, with {floor.busy_seconds:.1f} s of processor time.")
    print(f"Our first run takes {ratio:.2f}x as long.")
    print("\n| Seconds | First run | An hour later | A day later |\n|---|--:|--:|--:|")
    for phase in spent[0]:
        print(f"| {phase} | {' | '.join(f'{run[phase]:.1f}' for run in spent)} |")
    if differing := [p.name for p in mine.glob("*.db") if stored(p) != stored(loop / p.name)]:
        sys.exit(f"{len(differing)} files differ from the plain loop's, such as {differing[0]}")
    for folder in (mine, loop):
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
        firsts |= {n: first_run(scratch, n) for n in (max(args.users // 10, 2), *args.also)}
    print("\n| Users | First run | Per user | Peak memory |\n|--:|--:|--:|--:|")
    for users, timing in sorted(firsts.items()):
        each, peak = timing.seconds / users * 1000, timing.peak_megabytes
        print(f"| {users:,} | {timing.seconds:.1f} s | {each:.2f} ms | {peak:.0f} MB |")


if __name__ == "__main__":
    main()
