"""Memory and time as users and files grow: `python -m benchmarks.size`. Linux only."""

import resource
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from amicus import demo
from benchmarks.commands import timed
from benchmarks.fleet import START, baseline, first_run, ours

EVENTS = """
WITH RECURSIVE ns (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ns WHERE n < ?)
INSERT INTO study_session_events (session_id, event_type, panel_type, timestamp_ms)
SELECT 1, 'panel_open', iif(n % 3, 'calvin', 'mac'), n FROM ns"""
# What a person makes more of. The Bible has only so many chapters.
GROWING = {
    "study_session_events": "session_id, event_type, panel_type, scholar_id, timestamp_ms",
    "user_notes": "verse_ref, note_text, created_at",
    "bookmarks": "verse_ref, created_at",
}
MESSAGES = """
INSERT INTO amicus_messages
SELECT message_id || '+' || ?, thread_id, role, content, citations_json, follow_ups_json, created_at
FROM amicus_messages WHERE message_id NOT LIKE '%+%'"""
ADDRESS_SPACE = 2_000_000 * 1024  # As `ulimit -v 2000000`.


def change(path: Path, statement: str, *parameters: object) -> None:
    with closing(sqlite3.connect(path)) as con, con:
        con.execute(statement, parameters)


def heavy(folder: Path, users: int) -> Path:
    for path in demo.generate(folder, users, as_of=START):
        change(path, EVENTS, 30_000)
    return folder


def tenfold(folder: Path, users: int) -> Path:
    for path in demo.generate(folder, users, as_of=START):
        with closing(sqlite3.connect(path)) as con, con:
            for table, columns in GROWING.items():
                nine = f"SELECT {columns} FROM {table}, json_each('[1,2,3,4,5,6,7,8,9]')"
                con.execute(f"INSERT INTO {table} ({columns}) {nine}")
            con.executemany(MESSAGES, [(n,) for n in range(9)])
    return folder


def capped(folder: Path, statement: str, size: int) -> str:
    """Run on one oversized file and its neighbour, with little address space."""
    change(demo.generate(folder, 2, as_of=START)[0], statement, size)
    run = timed(
        *("amicus", "run", folder, "--as-of", START, "--json"),
        may_fail=True,
        prepare=lambda: resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE)),
        AMICUS_HOME=f"{folder}-home",
    )
    failed = {Path(file["path"]).name: file["error"] for file in run.summary["failed"]}
    assert run.summary["written"] == 2 - len(failed) and "user-00002.db" not in failed
    causes = "; ".join(f"{name} {cause}" for name, cause in failed.items()) or "none fails"
    return f"{run.summary['written']} of 2 written in {run.seconds:.1f} s: {causes}"


def main() -> None:
    Path(".bench").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=".bench") as name:
        scratch = Path(name).absolute()
        first_run(scratch, 1)  # Compiles our code and warms the page cache with it.
        peaks = {}
        print("| First run | `amicus run` | Baseline | Peak memory |\n|---|--:|--:|--:|")
        for label, make, users in (
            ("with 30,000 events each", heavy, 100),
            ("with 30,000 events each", heavy, 400),
            ("with ten times the events, notes and messages", tenfold, 2_000),
        ):
            copy = shutil.copytree(folder := make(scratch / str(users), users), scratch / "copy")
            mine, loop = ours(folder, START, memory=True), baseline(copy, START)
            peaks[users] = mine.peak_megabytes
            print(
                f"| {users:,} users {label} | {mine.seconds:.1f} s | {loop.seconds:.1f} s"
                f" | {mine.peak_megabytes:,.0f} MB |",
                flush=True,
            )
            for done in (folder, copy):
                shutil.rmtree(done)
        print(f"\nFour times the heavy users need {peaks[400] / peaks[100]:.2f}x the memory.")
        print("\nUnder `ulimit -v 2000000`:")
        print("- A file of 1.9 million rows:", capped(scratch / "rows", EVENTS, 1_900_000))
        huge = "UPDATE study_plans SET title = hex(zeroblob(?)) WHERE rowid = 1"
        print("- A file with a value of 600 MB:", capped(scratch / "value", huge, 300_000_000))


if __name__ == "__main__":
    main()
