"""Whatever happens to the warehouse or the source, no wrong value is taken as true."""

import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from amicus.warehouse.store import Warehouse
from amicus.warehouse.tables import MANIFEST, SNAPSHOTS
from tests.fleet.conftest import TABLES, everything_under, warehouse_rows
from tests.helpers import Run, User, refresh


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


def test_a_flipped_bit_is_noticed_wherever_it_is(source, caplog):
    stored, rng = refresh(source), random.Random(0)
    for _ in range(300):
        path = stored.warehouse.path(name := rng.choice([MANIFEST, *TABLES]))
        sound = path.read_bytes()
        caplog.clear()
        flip_a_bit(path, rng)
        assert not Warehouse(stored.warehouse.folder).has(name)
        assert [str(path) in warning for warning in caplog.messages] == [True]
        path.write_bytes(sound)


@pytest.mark.parametrize(
    ("name", "damage", "read_again"),
    [
        ("monthly_usage", add_a_column, 0),
        ("profiles", flip_a_bit, 0),
        ("stg_chapters", flip_a_bit, 0),
        ("raw_amicus_usage", flip_a_bit, 2),
        (MANIFEST, flip_a_bit, 2),
        (MANIFEST, lambda path, rng: path.write_bytes(b"?"), 2),
    ],
)
def test_a_damaged_table_is_built_again_with_a_warning(
    source, run, logged, name, damage, read_again
):
    stored = refresh(source)
    before = warehouse_rows(stored)
    damage(stored.warehouse.path(name), random.Random(0))

    outcome = run(source, "--json")

    assert (outcome.code, outcome.json["read"], outcome.json["written"]) == (0, read_again, 0)
    (warning,) = logged()
    assert warning.startswith(f"{stored.warehouse.path(name)} is damaged")
    assert warehouse_rows(Run(source)) == before


@pytest.mark.parametrize(
    "name", ["metadata", MANIFEST, SNAPSHOTS, "raw_reading_progress", "stg_chapters", "profiles"]
)
@pytest.mark.slow
def test_an_older_copy_of_a_table_is_not_taken_as_current(source, user, name):
    warehouse = refresh(source).warehouse
    path = warehouse.folder / "metadata.json" if name == "metadata" else warehouse.path(name)
    older = path.read_bytes()
    before = warehouse_rows(refresh(user.read("jude", 1).path.parent))
    path.write_bytes(older)
    assert warehouse_rows(refresh(source)) == before


def remove(path, rng):
    path.unlink()


@pytest.mark.parametrize(
    ("name", "damage"), [("profiles", add_a_column), (MANIFEST, flip_a_bit), (MANIFEST, remove)]
)
@pytest.mark.slow
def test_an_opt_out_reaches_another_warehouse_that_is_damaged(source, user, name, damage):
    warehouse = refresh(user.read("habakkuk", 1).path.parent).warehouse
    damage(warehouse.path(name), random.Random(0))
    assert "habakkuk" in everything_under(warehouse.tables)

    refresh(user.prefers("amicusEnabled", "0").path)

    assert "user.db" not in everything_under(warehouse.folder)
    assert Run(source).table("monthly_usage")["user_key"].to_list() == ["other.db"]


@pytest.mark.parametrize("damage", [flip_a_bit, remove])
def test_an_empty_source_is_taken_for_unmounted_without_the_manifest_too(source, run, damage):
    stored = refresh(source)
    before = warehouse_rows(stored)
    damage(stored.warehouse.path(MANIFEST), random.Random(0))
    for path in source.iterdir():
        path.unlink()

    outcome = run(source)

    assert (outcome.code, "2 of its 2 users have gone" in outcome.err) == (1, True)
    assert warehouse_rows(Run(source)) == before


def test_what_an_analyst_saves_beside_the_tables_is_left_alone(source, user, run):
    tables = Path(run(source, "--json").json["warehouse"])
    rows = pl.DataFrame({"month": ["2026-12"], "askers": [2]})
    rows.write_parquet(tables / "mine.parquet")
    rows.write_parquet(tables / "by_month.parquet", partition_by="month")
    copies = [
        shutil.copyfile(tables / f"{name}.parquet", tables / f"{name}_backup.parquet")
        for name in ("fleet_totals", "profiles")
    ]

    assert list(refresh(user.read("jude", 1).path.parent).report.written) == ["user.db"]

    for name in ("mine.parquet", "by_month.parquet"):
        assert pl.read_parquet(tables / name).equals(rows)
    assert all(copy.exists() for copy in copies)


def test_a_failed_file_is_tried_again_and_a_removed_one_leaves_every_table(source):
    broken = User(source / "broken.db").used("2026-01-01", 1)
    refresh(source)
    (source / "other.db").unlink()
    sound = broken.path.read_bytes()
    broken.path.write_bytes(b"not a database" * 100)
    for _ in range(2):
        stored = refresh(source)
        assert (stored.report.opened, list(stored.report.failed)) == (1, ["broken.db"])
        by_user = [rows for name, rows in warehouse_rows(stored).items() if "catalog" not in name]
        assert {row[0] for rows in by_user for row in rows} == {"user.db"}
    broken.path.write_bytes(sound)
    assert refresh(source).table("monthly_usage")["user_key"].to_list() == ["broken.db", "user.db"]


def test_thumbnails_are_passed_over_and_any_other_stray_file_fails(source, cli):
    (source / "Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0" * 200)
    assert cli("run", source, "--dry-run").code == 0
    (source / "Thumbs.db").rename(source / "fingers.db")
    assert cli("run", source, "--dry-run").code == 1


def test_a_known_file_that_loses_its_tables_fails_until_it_is_removed(source):
    refresh(source)
    for name in ("other.db", "never a user.db"):
        (source / name).unlink(missing_ok=True)
        with closing(sqlite3.connect(source / name)) as con:
            con.execute("PRAGMA user_version = 1")
    for _ in range(2):
        report = refresh(source).report
        assert (list(report.failed), report.other_databases) == (["other.db"], ["never a user.db"])
        assert "none of the app's tables" in report.failed["other.db"]
