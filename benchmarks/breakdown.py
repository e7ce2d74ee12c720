"""Where a run's processor time goes: `python -m benchmarks.breakdown [--users N]`.

The runs are made in this process, without workers, and a timer is put round each part. A part's
time leaves out the parts inside it. SQLite's is the least that any program with our SQL would pay.
"""

import argparse
import os
import pkgutil
import sqlite3
import tempfile
import time
from collections import Counter
from datetime import timedelta
from functools import partial, wraps
from pathlib import Path

from amicus import demo
from amicus.fleet import run
from amicus.settings import load_settings
from benchmarks.fleet import START, use_the_app

SQLITE = "SQLite"
PARTS = {
    "The scan": "amicus.fleet.extract.scan",
    "Reading files: our Python": "amicus.fleet.extract.read_files",
    "Making the raw tables": "amicus.fleet.extract.raw_tables",
    "DuckDB and Polars": "amicus.engine.runner.build",
    "Wording": "amicus.engine.profiles.drafts",
    "Writing files: our Python": "amicus.fleet.write_back.write_files",
    "Parquet, the manifest, checks and totals": "amicus.fleet.run.refresh",
}
spent, running = Counter[str](), list[str]()


def timed(part: str, function):
    @wraps(function)
    def call(*args, **kwargs):
        outer = running[-1] if running else ""
        name = f"{outer.partition(':')[0]}: {SQLITE}" if part == SQLITE else part
        running.append(name)
        began = time.process_time()
        try:
            return function(*args, **kwargs)
        finally:
            seconds = time.process_time() - began
            spent[running.pop()] += seconds
            spent[outer] -= seconds

    return call


class Cursor(sqlite3.Cursor):
    execute, executemany, fetchone, fetchmany, fetchall, __next__ = (
        timed(SQLITE, getattr(sqlite3.Cursor, name))
        for name in ("execute", "executemany", "fetchone", "fetchmany", "fetchall", "__next__")
    )


class Connection(sqlite3.Connection):
    close = timed(SQLITE, sqlite3.Connection.close)
    rollback = timed(SQLITE, sqlite3.Connection.rollback)

    def execute(self, *args):
        return self.cursor(Cursor).execute(*args)

    def executemany(self, *args):
        return self.cursor(Cursor).executemany(*args)


def put_timers() -> None:
    sqlite3.connect = timed(SQLITE, partial(sqlite3.connect, factory=Connection))
    for part, name in PARTS.items():
        module, _, function = name.rpartition(".")
        setattr(pkgutil.resolve_name(module), function, timed(part, pkgutil.resolve_name(name)))


def measured(folder: Path, hours: int) -> Counter[str]:
    now = START + timedelta(hours=hours)
    if hours:
        use_the_app([folder], now - timedelta(minutes=30))
    os.sync()
    settings = load_settings(source=folder, as_of=now, workers=1, find_file=False, variables=())
    with run.started(settings) as (warehouse, pipeline):
        spent.clear()
        run.refresh(warehouse, pipeline, settings)
    return +spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=10_000)
    users = parser.parse_args().users
    Path(".bench").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=".bench") as name:
        os.environ["AMICUS_HOME"] = str(Path(name, "home").absolute())
        demo.generate(folder := Path(name, "users"), users, as_of=START)
        put_timers()
        runs = [measured(folder, hours) for hours in (0, 1, 25)]
    print("| Processor ms for each user | First run | An hour later | A day later |")
    print("|---|--:|--:|--:|")
    rows = {part: [each[part] for each in runs] for part in runs[0]}
    for part, seconds in (rows | {"In all": [each.total() for each in runs]}).items():
        print(f"| {part} | {' | '.join(f'{each / users * 1000:.3f}' for each in seconds)} |")


if __name__ == "__main__":
    main()
