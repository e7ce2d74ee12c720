"""How long a delete keeps the app from writing: `python -m benchmarks.deletion`.

The files are written without `secure_delete`, as the app writes them. Each time is of one lock:
the delete's transaction, the rewrite, or emptying the WAL. Exits 1 if deleted text is left.
"""

import os
import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch
from uuid import uuid4

import amicus
from amicus import demo
from amicus.sqlite.connection import Connection

SIZES = (100, 5_000, 100_000)
MESSAGES_PER_THREAD = 20
ROUNDS = 5
TEXT = "What does Paul mean by election, and how have readers understood it? " * 6
DOOMED = "thread-0:"

Holds = dict[str, list[float]]


def fill(path: Path, messages: int) -> None:
    """Threads take turns, so each one's messages are scattered over the file."""
    demo.create_app_file(path)
    amicus.open(path, create=True).close()
    threads = [f"thread-{number}:" for number in range(messages // MESSAGES_PER_THREAD)]
    with closing(sqlite3.connect(path)) as con, con:
        con.execute("PRAGMA secure_delete = OFF")
        con.executemany(
            "INSERT INTO amicus_threads (thread_id, title) VALUES (?, ?)",
            ((key, key) for key in threads),
        )
        con.executemany(
            "INSERT INTO amicus_messages (message_id, thread_id, role, content)"
            " VALUES (?, ?, 'user', ?)",
            ((str(uuid4()), key, key + TEXT) for key in threads * MESSAGES_PER_THREAD),
        )


@contextmanager
def locks_timed(holds: Holds) -> Iterator[None]:
    write = Connection.write

    @contextmanager
    def timed_write(*args: Any) -> Iterator[sqlite3.Connection]:
        start = time.perf_counter()
        with write(*args) as con:
            yield con
        holds["write"].append(time.perf_counter() - start)

    def timed(name: str) -> Callable[..., object]:
        method = getattr(Connection, name)

        def call(*args: Any) -> object:
            start = time.perf_counter()
            result = method(*args)
            holds[name].append(time.perf_counter() - start)
            return result

        return call

    methods = {name: timed(name) for name in ("vacuum", "empty_wal")}
    with patch.multiple(Connection, write=timed_write, **methods):
        yield


def measure(original: Path, act: Callable[[amicus.Database], object]) -> list[float]:
    """The three locks and the whole call, in milliseconds, on a fresh copy."""
    path = Path(shutil.copyfile(original, original.with_name("copy.db")))
    with path.open("rb") as copy:
        os.fsync(copy.fileno())  # Or the first checkpoint would pay for our copying.
    holds: Holds = defaultdict(list)
    with amicus.open(path) as db, locks_timed(holds):
        start = time.perf_counter()
        act(db)
        whole = time.perf_counter() - start
    if DOOMED.encode() in path.read_bytes():
        sys.exit("deleted text is still in the file")
    locks = [max(holds[name]) for name in ("write", "vacuum", "empty_wal")]
    return [1000 * seconds for seconds in (*locks, whole)]


def main() -> None:
    acts: dict[str, Callable[[amicus.Database], object]] = {
        "delete": lambda db: db.chats.delete(DOOMED),
        "clear": lambda db: db.chats.clear(),
    }
    print(f"SQLite {sqlite3.sqlite_version}; medians of {ROUNDS}, in ms\n")
    print("| Messages | MiB | Call | Delete | Rewrite | Empty the WAL | Whole call |")
    print("|--:|--:|---|--:|--:|--:|--:|")
    for messages in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            fill(original := Path(folder, "user.db"), messages)
            size = original.stat().st_size / 2**20
            for name, act in acts.items():
                rounds = [measure(original, act) for _ in range(ROUNDS)]
                cells = (f"{statistics.median(times):,.0f}" for times in zip(*rounds, strict=True))
                print(f"| {messages:,} | {size:.1f} | `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
