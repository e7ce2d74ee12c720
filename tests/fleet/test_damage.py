"""Whatever happens to the warehouse or the source, no wrong value is taken as true."""

import random
import sqlite3
from contextlib import closing

import polars as pl
import pytest

from amicus.fleet.warehouse import MANIFEST, Warehouse
from tests.fleet.conftest import TABLES, warehouse_rows
from tests.helpers import NOW, Run, User
from tests.jobs import run


@pytest.fixture
def source(user):
    user.with_all_six_sections().used("2026-12-01", 2)
    User(user.path.with_name("other.db")).used("2026-11-01", 5)
    return user.path.parent


def flip_a_bit(path, rng):
    content = bytearray(path.read_bytes())
    content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
    path.write_bytes(content)


def add_a_column(path, rng):
    pl.read_parquet(path).with_columns(extra=1).write_parquet(path)


def test_a_flipped_bit_is_noticed_wherever_it_is(source):
    stored, rng = run(source), random.Random(0)
    for _ in range(300):
        path = stored.warehouse.path(name := rng.choice([MANIFEST, *TABLES]))
        sound, warnings = path.read_bytes(), []
        flip_a_bit(path, rng)
        assert Warehouse(stored.workspace, warnings.append).get(name) is None
        assert [str(path) in warning for warning in warnings] == [True]
        path.write_bytes(sound)


@pytest.mark.parametrize(
    ("name", "damage", "read_again"),
    [
        ("monthly_usage", add_a_column, 0),
        ("profiles", flip_a_bit, 0),
        ("stg_chapters.bad_rows", flip_a_bit, 0),
        ("raw_amicus_usage", flip_a_bit, 2),
        (MANIFEST, flip_a_bit, 2),
        (MANIFEST, lambda path, rng: path.write_bytes(b"?"), 2),
    ],
)
def test_a_damaged_table_is_built_again_with_a_warning(source, cli, name, damage, read_again):
    stored = run(source)
    before = warehouse_rows(stored)
    damage(stored.warehouse.path(name), random.Random(0))

    outcome = cli("run", source, "--as-of", NOW, "--no-history", "--json")

    assert (outcome.code, outcome.json["read"], outcome.json["written"]) == (0, read_again, 0)
    (warning,) = outcome.err.splitlines()
    assert warning.startswith(f"{stored.warehouse.path(name)} is damaged")
    assert warehouse_rows(Run(source)) == before


@pytest.mark.parametrize("name", [MANIFEST, "raw_reading_progress", "stg_chapters", "profiles"])
def test_an_older_copy_of_a_table_is_not_taken_as_current(source, user, name):
    path = run(source).warehouse.path(name)
    older = path.read_bytes()
    before = warehouse_rows(run(user.read("jude", 1).path.parent))
    path.write_bytes(older)
    assert warehouse_rows(run(source)) == before


def test_a_failed_file_is_tried_again_and_a_removed_one_leaves_every_table(source):
    broken = User(source / "broken.db").used("2026-01-01", 1)
    run(source)
    (source / "other.db").unlink()
    sound = broken.path.read_bytes()
    broken.path.write_bytes(b"not a database" * 100)
    for _ in range(2):
        stored = run(source)
        assert (stored.report.opened, list(stored.report.failed)) == (1, ["broken.db"])
        by_user = [rows for name, rows in warehouse_rows(stored).items() if "catalog" not in name]
        assert {row[0] for rows in by_user for row in rows} == {"user.db"}
    broken.path.write_bytes(sound)
    assert run(source).table("monthly_usage")["user_key"].to_list() == ["broken.db", "user.db"]


def test_thumbnails_are_passed_over_and_any_other_stray_file_fails(source, cli):
    (source / "Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0" * 200)
    assert cli("run", source, "--dry-run").code == 0
    (source / "Thumbs.db").rename(source / "fingers.db")
    assert cli("run", source, "--dry-run").code == 1


def test_the_command_warns_while_the_source_is_empty(source, cli):
    run(source)
    for path in source.iterdir():
        path.unlink()
    for args in (["--json"], []):
        outcome = cli("run", source, "--no-history", *args)
        assert outcome.code == 0
        assert "the fleet shrank from 2 users to 0" in outcome.err


def test_a_known_file_that_loses_its_tables_fails_until_it_is_removed(source):
    run(source)
    for name in ("other.db", "never a user.db"):
        (source / name).unlink(missing_ok=True)
        with closing(sqlite3.connect(source / name)) as con:
            con.execute("PRAGMA user_version = 1")
    for _ in range(2):
        report = run(source).report
        assert (list(report.failed), report.other_databases) == (["other.db"], ["never a user.db"])
        assert "none of the app's tables" in report.failed["other.db"]
