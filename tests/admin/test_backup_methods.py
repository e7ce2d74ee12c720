"""One changing fleet is backed up each night, in each way that the manual names.

A run, `serve` and an export must then agree with the live files as they were, or fail by name.
"""

import gzip
import json
import os
import random
import shutil
import sqlite3
import time
import zipfile
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import amicus
from amicus.userfile.copies import zstd
from tests.api.conftest import client_of
from tests.helpers import NOW, User, ago

SEEDS = range(int(os.environ.get("SEQUENCES", 1)))  # `make soak` asks for more.
KEYS = ("a.db", "b.db", "eu/c.sqlite", "d.db")
NIGHTS = 5


def backup_api(app, live, to):
    with closing(sqlite3.connect(to)) as copy:
        app.backup(copy)


def vacuum_into(app, live, to):
    app.execute("VACUUM INTO ?", (str(to),))


def copy_with_wal(app, live, to):
    for end in ("", "-wal"):
        shutil.copyfile(f"{live}{end}", f"{to}{end}")


def copy_after_checkpoint(app, live, to):
    app.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copyfile(live, to)


METHODS = (backup_api, vacuum_into, copy_with_wal, copy_after_checkpoint)
PACKINGS = {"": bytes, ".gz": lambda data: gzip.compress(data, 1), ".zst": zstd.compress}


class Fleet:
    """Each person's app stays open, so their latest writes are in the WAL alone."""

    def __init__(self, folder, seed):
        self.rng, self.folder, self.backups = random.Random(seed), folder, folder / "backups"
        self.apps = {}
        for key in KEYS:
            path = User(folder / "live" / key).read("job", *range(1, 7)).path
            self.apps[key] = sqlite3.connect(path, isolation_level=None)
            self.apps[key].execute("PRAGMA wal_autocheckpoint = 0")

    def live_a_day(self, night):
        for app in self.apps.values():
            chapter = (self.rng.choice(["acts", "ruth"]), night + 1, ago(days=NIGHTS - night))
            app.execute("INSERT INTO reading_progress VALUES (?, ?, ?)", chapter)
            app.execute(
                "INSERT OR REPLACE INTO user_preferences (key, value) VALUES ('amicusEnabled', ?)",
                self.rng.choice("011"),
            )

    def back_up(self, key, night, method, packing):
        """Into the one folder, which keeps older forms and WALs. True if it should be readable."""
        (staging := self.folder / f"staging {night} {Path(key).name}").mkdir()
        method(self.apps[key], self.folder / "live" / key, staging / Path(key).name)
        (target := (self.backups / key).parent).mkdir(parents=True, exist_ok=True)
        is_cut, taken_at = self.rng.random() < 0.1, time.time() - (NIGHTS - night) * 86_400
        for part in staging.iterdir():
            content = part.read_bytes()
            copy = target / f"{part.name}{packing}"
            copy.write_bytes(PACKINGS[packing](content[:-100] if is_cut else content))
            os.utime(copy, (taken_at, taken_at))
        # Another night's WAL can be told apart only while its own database is there.
        wals = (path for path in target.glob(f"{Path(key).name}-wal*"))
        is_mixed = method != copy_with_wal and any(
            wal.name.endswith(f"-wal{packing}") or not Path(str(wal).replace("-wal", "")).exists()
            for wal in wals
        )
        return not (is_cut or is_mixed)

    def prose_of(self, key):
        """As the live file has it. None after an opt-out."""
        backup_api(self.apps[key], None, copy := self.folder / "truth.db")
        with amicus.open(copy) as db:
            return db.profile.inspect(NOW).prose or None


@pytest.mark.parametrize("seed", SEEDS)
def test_a_run_serve_and_an_export_agree_with_the_live_files_or_fail_by_name(tmp_path, cli, seed):
    fleet, client, verdicts = Fleet(tmp_path, seed), None, []
    ways = [(method, packing) for method in METHODS for packing in PACKINGS]
    ways = iter(fleet.rng.sample(ways, len(ways)) + fleet.rng.sample(ways, len(ways)))
    for night in range(NIGHTS):
        fleet.live_a_day(night)
        is_readable = {key: fleet.back_up(key, night, *next(ways)) for key in KEYS}

        summary = cli("run", fleet.backups, "--no-write-back", "--as-of", NOW, "--json").json
        table = pl.read_parquet(Path(summary["warehouse"], "profiles.parquet"))
        in_warehouse = dict(table["user_key", "profile_prose"].iter_rows())
        client = client or client_of(fleet.backups, write_back=False)
        for key in KEYS:
            served, output = client.get(f"/v1/users/{key}/profile"), tmp_path / f"{night}.zip"
            exported = cli("user", "export", fleet.backups, key, "-o", output, "--as-of", NOW)
            has_failed = any(key in each["path"] for each in summary["failed"])
            assert (key, has_failed) == (key, not is_readable[key])
            if has_failed:
                assert (key in in_warehouse, served.status_code, exported.code) == (False, 500, 1)
                assert key in served.text
            else:
                with zipfile.ZipFile(output) as archive:
                    in_export = json.loads(archive.read("profile.json"))["prose"]
                found = in_warehouse.get(key), json.loads(served.text)["prose"], in_export
                assert [prose or None for prose in found] == [fleet.prose_of(key)] * 3
            verdicts.append("failed" if has_failed else key in in_warehouse)
            output.unlink(missing_ok=True)
    assert {True, False} <= set(verdicts)
    for app in fleet.apps.values():
        app.close()
