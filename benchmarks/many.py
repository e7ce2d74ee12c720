"""Time and memory on very many small files: `python -m benchmarks.many [--users N]`.

It compares N files with a tenth as many. After their first run, 100,000 take about 10 GB.
"""

import argparse
import shutil
import sqlite3
import tempfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from amicus import times
from benchmarks.fleet import START, first_run, ours

FILES_PER_FOLDER = 1_000


def make(folder: Path, users: int) -> Path:
    """Each has read six chapters, and has no other table."""
    folder.mkdir()
    with closing(sqlite3.connect(template := folder / "template")) as con, con:
        con.execute("PRAGMA journal_mode = WAL")
        con.execute("CREATE TABLE reading_progress (book_id, chapter_num, completed_at)")
        rows = [("job", n, times.to_app(START - timedelta(days=60 - n))) for n in range(1, 7)]
        con.executemany("INSERT INTO reading_progress VALUES (?, ?, ?)", rows)
    for number in range(users):
        (inside := folder / f"{number // FILES_PER_FOLDER:03}").mkdir(exist_ok=True)
        shutil.copyfile(template, inside / f"user-{number:06}.db")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=100_000)
    most = parser.parse_args().users
    Path(".bench").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=".bench") as name:
        first_run(scratch := Path(name).absolute(), 1)  # Warms the page cache with our code.
        print("| Files | Run | Time | Per file | Peak memory |\n|--:|---|--:|--:|--:|")
        for users in (most // 10, most):
            folder = make(scratch / f"many-{users}", users)
            for work, written in (("First", users), ("Nothing to do", 0)):
                run = ours(folder, START, memory=True)
                assert (run.summary["users"], run.summary["written"]) == (users, written)
                each, mebibytes = run.seconds / users * 1000, run.peak_megabytes * 1e6 / 2**20
                cells = f"{run.seconds:.1f} s | {each:.2f} ms | {mebibytes:,.0f} MiB"
                print(f"| {users:,} | {work} | {cells} |", flush=True)
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
