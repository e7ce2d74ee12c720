"""Which files are a person's backup, and whether they are whole."""

import gzip
import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from amicus.userfile.copies import zstd
from tests.admin.conftest import assert_refused, copy_in_use, keys_in, pack
from tests.helpers import NOW, User
from tests.manual import examples

OPT_OUT = "INSERT OR REPLACE INTO user_preferences (key, value) VALUES ('amicusEnabled', '0')"
STAYS_IN = "INSERT OR REPLACE INTO user_preferences (key, value) VALUES ('amicusEnabled', '1')"


@pytest.fixture
def backups(source, tmp_path):
    """Monday's: bob's file, and ann's with the WAL in which she turned Amicus on."""
    (folder := tmp_path / "backups").mkdir()
    shutil.copy(source / "bob.db", folder)
    copy_in_use(source / "ann.db", folder / "ann.db", STAYS_IN)
    for path in folder.iterdir():
        os.utime(path, (time.time() - 86_400,) * 2)
    return folder


def failures(summary):
    return {Path(each["path"]).name: each["error"] for each in summary["failed"]}


def test_mondays_wal_is_not_applied_to_tuesdays_gzipped_snapshot(source, backups, run, home):
    assert run(backups, "--no-write-back")["opted_out"] == 0
    User(source / "ann.db").sql(OPT_OUT)
    (backups / "ann.db.gz").write_bytes(gzip.compress((source / "ann.db").read_bytes()))

    summary = run(backups, "--no-write-back")

    assert (summary["opted_out"], keys_in(summary["warehouse"])) == (1, {"bob.db"})


def test_a_snapshot_beside_an_older_wal_fails_by_name_and_has_no_rows(source, backups, run, cli):
    run(backups, "--no-write-back")
    User(source / "ann.db").sql(OPT_OUT)
    shutil.copyfile(source / "ann.db", backups / "ann.db")

    summary = run(backups, "--no-write-back", code=1)

    assert failures(summary)["ann.db"].startswith("ann.db-wal beside it is over an hour older")
    assert keys_in(summary["warehouse"]) == {"bob.db"}
    (backups / "ann.db-wal").write_bytes(b"")  # An empty one holds nothing of any night.
    os.utime(backups / "ann.db-wal", (0, 0))
    assert run(backups, "--no-write-back")["opted_out"] == 1


def test_a_change_in_a_gzipped_wal_alone_is_read(source, run, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    at_rest = (source / "ann.db").read_bytes()
    copy_in_use(source / "ann.db", folder / "ann.db", STAYS_IN)
    pack(folder / "ann.db", folder / "ann.db-wal")
    assert [run(folder, "--no-write-back")["read"] for _ in range(2)] == [1, 0]
    (source / "ann.db").write_bytes(at_rest)
    copy_in_use(source / "ann.db", tmp_path / "later.db", OPT_OUT)
    (folder / "ann.db-wal.gz").write_bytes(gzip.compress((tmp_path / "later.db-wal").read_bytes()))

    assert run(folder, "--no-write-back")["opted_out"] == 1


def test_a_plain_wal_goes_with_a_gzipped_file_that_has_no_plain_form(source, run, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    copy_in_use(source / "ann.db", folder / "ann.db", OPT_OUT)
    pack(folder / "ann.db")
    assert run(folder, "--no-write-back")["opted_out"] == 1


def test_a_backup_that_lacks_its_last_bytes_fails_by_name(source, run):
    whole = (source / "ann.db").read_bytes()
    (source / "plain.db").write_bytes(whole[:-100])
    (source / "one byte.db").write_bytes(whole[:-1])
    (source / "gzip.db.gz").write_bytes(gzip.compress(whole[:-100], 1))
    (source / "zstd.db.zst").write_bytes(zstd.compress(whole[:-4096]))
    (source / "stream.db.zst").write_bytes(zstd.compress(whole)[:-2])
    copy_in_use(source / "bob.db", source / "wal.db", OPT_OUT)
    os.truncate(source / "wal.db-wal", (source / "wal.db-wal").stat().st_size - 100)

    assert failures(run(source, "--no-write-back", code=1)) == {
        "plain.db": "is cut short: it lacks 100 of its bytes",
        "one byte.db": "is cut short: it lacks 1 of its bytes",
        "gzip.db.gz": "is cut short: it lacks 100 of its bytes",
        "zstd.db.zst": "is cut short: it lacks 4,096 of its bytes",
        "stream.db.zst": "is not a whole zstd file: it is cut short or damaged",
        "wal.db": "its -wal is cut short",
    }


def test_a_wal_that_a_size_limit_has_cut_among_old_frames_is_whole(source, run, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    with closing(sqlite3.connect(source / "ann.db", isolation_level=None)) as app:
        app.execute("PRAGMA journal_size_limit = 32768")
        app.execute("CREATE TABLE filler AS SELECT zeroblob(100000)")
        app.execute("PRAGMA wal_checkpoint(RESTART)")
        app.execute(OPT_OUT)
        for name in ("ann.db", "ann.db-wal"):
            shutil.copyfile(source / name, folder / name)
    assert (folder / "ann.db-wal").stat().st_size == 32768
    assert run(folder, "--no-write-back")["opted_out"] == 1


def test_a_file_whose_wal_is_packed_is_not_read_without_it(source, run):
    copy_in_use(source / "ann.db", source / "dee.db", OPT_OUT)
    pack(source / "dee.db-wal")
    summary = run(source)
    assert (summary["users"], summary["passed_over"]) == (3, 1)


def test_each_suffix_is_read_and_archives_are_counted_with_advice(source, cli, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    whole = (source / "ann.db").read_bytes()
    for name in ("a.db", "b.db", "c.sqlite"):
        (folder / name).write_bytes(whole)
    (folder / "d.sqlite3.gz").write_bytes(gzip.compress(whole, 1))
    (folder / "e.db.zst").write_bytes(zstd.compress(whole))
    for name, kind in (("f", "gztar"), ("g", "zip")):
        shutil.make_archive(folder / name, kind, source, "ann.db")

    outcome = cli("run", folder, "--no-write-back")

    assert (outcome.code, outcome.out.partition(":")[0]) == (0, "5 users")
    assert outcome.err.startswith("passed over 2 archives: unpack archives first")
    assert keys_in(os.environ["AMICUS_HOME"]) == {"a.db", "b.db", "c.sqlite", "d.sqlite3", "e.db"}


@pytest.mark.parametrize("name", ["", "users.zip"])
@pytest.mark.parametrize("flag", ["--write-back", "--no-write-back"])
def test_a_source_of_archives_alone_is_refused_with_advice(source, cli, tmp_path, name, flag):
    shutil.make_archive(tmp_path / "backups" / "users", "zip", source)
    outcome = cli("run", tmp_path / "backups" / name, flag, "--json")
    assert_refused(outcome, 1, "unpack archives first")


def test_a_file_whose_name_belies_it_fails_under_that_name_with_the_true_cause(source, run):
    whole = (source / "ann.db").read_bytes()
    (source / "x.db.gz").write_bytes(whole)
    (source / "y.db").write_bytes(gzip.compress(whole, 1))

    assert failures(run(source, "--no-write-back", code=1)) == {
        "x.db.gz": "is a plain database, which its name does not say; rename it to x.db",
        "y.db": "is a gzip file, which its name does not say; rename it to y.db.gz",
    }


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_new_install_that_was_copied_without_its_wal_is_named_on_every_run(
    source, run, tmp_path, is_packed
):
    with closing(sqlite3.connect(tmp_path / "phone.db")) as app:
        app.execute("PRAGMA journal_mode = WAL")
        app.execute("CREATE TABLE reading_progress (book_id, chapter_num, completed_at)")
        shutil.copyfile(tmp_path / "phone.db", source / "new.db")
    if is_packed:
        pack(source / "new.db")

    for _ in range(2):
        (note,) = run(source, "--no-write-back")["notes"]
        assert "new.db" in note["path"] and "copied without its -wal" in note["note"]


def test_the_manuals_sync_fetches_a_file_whose_size_is_the_same():
    blocks = examples("docs/server.md", "text")
    lines = [line for block in blocks for line in block.splitlines() if "aws s3 sync" in line]
    assert lines and all("--exact-timestamps" in line and "--delete" in line for line in lines)


def test_a_plan_on_backups_compares_with_the_warehouse(source, run, cli, tmp_path):
    pack(source / "ann.db", source / "bob.db")
    run(source, "--no-write-back")
    (tmp_path / "rules.toml").write_text("recent_days = 90")
    plan = ("plan", source, "--no-write-back", "--as-of", NOW, "--json")

    same, other = cli(*plan).json, cli(*plan, "--rules", tmp_path / "rules.toml").json

    assert (same["changed"], same["before"], same["before"]["count"]) == (0, same["after"], 3)
    assert same["monthly_rows"] == {"added": 0, "changed": 0, "removed": 0}
    assert (other["changed"], other["sections"]["baseline"]["reworded"]) == (3, 3)
    User(source / "eu/cy.db").sql(OPT_OUT)
    assert (cli(*plan).json["removed"], cli(*plan).json["monthly_rows"]["removed"]) == (1, 1)
