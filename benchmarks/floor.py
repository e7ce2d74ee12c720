"""The lower bound on a first run: `python -m benchmarks.floor FOLDER --as-of TIME`.

It opens each file and makes one small durable commit, and reads and computes nothing. That commit
replaces the cached profile, so give it a copy of the fleet.
"""

import argparse
import json
import sqlite3
from contextlib import closing
from functools import partial
from multiprocessing import Pool
from pathlib import Path

PROCESSES = 8  # More than the cores: each spends much of its time waiting for the disk.
FILES_PER_TASK = 25


def commit(path: Path, as_of: str) -> None:
    with closing(sqlite3.connect(path)) as con, con:
        con.execute(
            "INSERT OR REPLACE INTO partner_profile_cache"
            " (id, profile_prose, raw_signals_hash, generated_at) VALUES (1, '', '', ?)",
            (as_of,),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--as-of", required=True)
    args = parser.parse_args()
    if not args.folder.is_dir():
        parser.error(f"{args.folder} is not a folder")
    paths = sorted(args.folder.rglob("*.db"))
    with Pool(PROCESSES) as pool:
        pool.map(partial(commit, as_of=args.as_of), paths, FILES_PER_TASK)
    print(json.dumps({"users": len(paths), "written": len(paths)}))


if __name__ == "__main__":
    main()
