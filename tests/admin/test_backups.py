"""`amicus run --no-write-back` and `--warehouse`, on what a server has: copies."""

import gzip
import os
import shutil
import tracemalloc
from pathlib import Path

import polars as pl
import pytest
import time_machine

from amicus import limits, times
from tests.admin.conftest import (
    PEOPLE,
    assert_refused,
    copy_in_use,
    keys_in,
    make_read_only,
    pack,
    snapshot,
)
from tests.helpers import User


def tables(summary):
    return {path.stem: pl.read_parquet(path) for path in Path(summary["warehouse"]).iterdir()}


def test_read_only_copies_give_every_table_and_the_totals_and_stay_untouched(source, run, tmp_path):
    copies = Path(shutil.copytree(source, tmp_path / "copies"))
    for key in ("ann.db", "bob.db"):
        copy_in_use(source / key, copies / key, "UPDATE amicus_usage SET query_count = 50")
    pack(copies / "bob.db", copies / "bob.db-wal")
    make_read_only(copies)
    before = snapshot(copies)

    summary = run(copies, "--no-write-back")

    assert snapshot(copies) == before
    assert (summary["users"], summary["written"], summary["failed"]) == (3, 0, [])
    found, expected = tables(summary), tables(run(source))
    assert found["monthly_usage"]["query_count"].to_list() == [50, 50, 3]
    assert found["fleet_totals"]["users"].to_list() == [3]
    assert found.keys() == expected.keys()
    assert [name for name in found if not found[name].equals(expected[name])] == []


def test_gzipped_files_are_read_without_write_back_and_else_the_flag_is_named(
    source, run, cli, home
):
    pack(*source.rglob("*.db"))
    assert_refused(cli("run", source, "--json"), 1, "--no-write-back")
    assert_refused(cli("serve", source, "--port", 0, "--json"), 1, "--no-write-back")
    before = snapshot(source)
    assert run(source, "--no-write-back")["users"] == 3
    assert keys_in(home) == set(PEOPLE)
    assert run(source, "--no-write-back")["read"] == 0
    assert snapshot(source) == before
    assert list(home.rglob("copy.db*")) == []


@pytest.mark.parametrize(("older", "opted_out"), [("ann.db", 1), ("ann.db.gz", 0)])
def test_of_a_plain_and_a_gzipped_copy_the_newer_is_read(source, run, older, opted_out):
    consenting = (source / "ann.db").read_bytes()
    pack(User(source / "ann.db").prefers("amicusEnabled", "0").path)
    (source / "ann.db").write_bytes(consenting)
    os.utime(source / older, (0, 0))
    summary = run(source, "--no-write-back")
    assert (summary["users"], summary["opted_out"], summary["passed_over"]) == (3, opted_out, 1)


def test_a_gzipped_file_that_is_cut_short_or_too_large_fails_by_name(
    source, run, home, monkeypatch
):
    pack(source / "ann.db")
    whole = (source / "ann.db.gz").read_bytes()
    (source / "ann.db.gz").write_bytes(whole[: len(whole) // 2])
    (source / "huge.db.gz").write_bytes(gzip.compress(bytes(2**24), 1) * 200)
    header = gzip.decompress(whole)[:100]  # It is made to state a million pages.
    (source / "large.db.gz").write_bytes(gzip.compress(header[:28] + (10**6).to_bytes(4)))
    (source / "text.db.gz").write_bytes(gzip.compress(b"not SQLite " * 100))
    monkeypatch.setattr(limits, "COPY_BYTES", 64 * 2**20)

    failed = run(source, "--no-write-back", code=1)["failed"]

    assert {Path(each["path"]).name: each["error"] for each in failed} == {
        "ann.db.gz": "is not a whole gzip file: it is cut short or damaged",
        "huge.db.gz": "unpacks to more than 64 MiB, the limit for one file",
        "large.db.gz": "unpacks to more than 64 MiB, the limit for one file",
        "text.db.gz": "not a SQLite database (or it is encrypted)",
    }
    assert keys_in(next(home.rglob("warehouse"))) == {"bob.db", "eu/cy.db"}


def test_unpacking_takes_little_memory(source, cli, monkeypatch):
    (source / "huge.db.gz").write_bytes(gzip.compress(bytes(2**24), 1) * 200)
    monkeypatch.setattr(limits, "COPY_BYTES", 64 * 2**20)
    export = ("user", "export", source, "huge.db", "--output", source / "a.zip", "--json")
    assert_refused(cli(*export), 1, "huge.db.gz: unpacks to more than 64 MiB")
    tracemalloc.start()
    try:
        assert cli(*export).code == 1
        assert tracemalloc.get_traced_memory()[1] < 16 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("command", [["run"], ["serve"], ["report"], ["user", "erase"]])
def test_a_bucket_is_refused_with_the_page_that_shows_how_to_sync_one(cli, command):
    outcome = cli(*command, "s3://bucket/users", *["a.db"] * (len(command) - 1), "--json")
    assert_refused(outcome, 1, "a source is a local file or folder; docs/server.md")


def test_dated_folders_under_one_name_make_one_warehouse_and_one_trend(source, run, cli, tmp_path):
    tuesday = Path(shutil.copytree(source, tmp_path / "tuesday"))
    User(tuesday / "dee.db")
    pack(tuesday / "ann.db")
    options = ("--no-write-back", "--warehouse", "prod")
    for folder, day in ((source, "2126-12-19"), (tuesday, "2126-12-20")):
        with time_machine.travel(times.resolve(day)):
            totals = tables(run(folder, *options, as_of=day))["fleet_totals"]

    assert totals["users"].to_list() == [3, 4]
    assert [(w["name"], w["source"]) for w in cli("sources", "--json").json] == [
        ("prod", str(tuesday))
    ]
    trend = cli("report", tuesday, "--warehouse", "prod", "--json").json["trend"]
    assert [day["run_day"] for day in trend] == ["2126-12-19", "2126-12-20"]
