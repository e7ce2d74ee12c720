"""`db.profile.generate()` beside the baseline's signal queries: `python -m benchmarks.on_demand`.

Both have the file open, and take turns, so that a busy machine slows them alike.
"""

import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import amicus
from amicus import demo
from benchmarks import plain_loop
from benchmarks.fleet import START

ROUNDS = 300


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def measure(label: str, path: Path) -> None:
    with amicus.open(path) as db, closing(sqlite3.connect(path, isolation_level=None)) as con:

        def queries() -> None:
            con.execute("BEGIN")
            plain_loop.signals(con, START)
            con.execute("COMMIT")

        def hit() -> None:
            assert db.profile.generate(as_of=START).cache_hit

        def pair() -> tuple[float, float]:
            return milliseconds(hit), milliseconds(queries)

        def pair_after_a_write() -> tuple[float, float]:
            db.usage.increment(START)  # As a harness does between two queries.
            return pair()

        def miss() -> float:
            db.profile.clear()
            return milliseconds(lambda: db.profile.generate(as_of=START))

        cells = [f"{statistics.median(miss() for _ in range(ROUNDS // 20)):.0f} ms"]
        for one_round in (pair_after_a_write, pair):
            rounds = [one_round() for _ in range(ROUNDS)]
            mine, loop = map(statistics.median, zip(*rounds, strict=True))
            cells.insert(0, f"{mine:.2f} / {loop:.2f} ms = {mine / loop:.2f}x")
        chapters = db.profile.generate(as_of=START).raw_signals["total_chapters_read"]
    print(f"| {label}, {chapters:,} chapters | {' | '.join(cells)} |")


def main() -> None:
    print("| File | Hit / baseline | The same, after a write | Miss |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        paths = demo.generate(Path(folder), 200, as_of=START)
        heaviest = max(paths, key=lambda path: path.stat().st_size)
        for label, path in (("Newcomer", paths[1]), ("Showcase", paths[0]), ("Heavy", heaviest)):
            measure(label, path)


if __name__ == "__main__":
    main()
