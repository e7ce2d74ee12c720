"""`amicus user erase`."""

import os
import shutil
import sys
import threading
from pathlib import Path

import pytest

from amicus import limits
from amicus.engine import builtin
from amicus.fleet import changes
from amicus.fleet.scan import scan
from amicus.settings import load_settings
from tests.admin.conftest import PEOPLE, assert_refused, keys_in, pack, snapshot
from tests.api.conftest import client_of, status
from tests.helpers import User, folder_for, opened, refresh

OTHERS = {"bob.db", "eu/cy.db"}
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def erase(cli):
    def erase(*args):
        outcome = cli("user", "erase", *args, "--json")
        assert outcome.code == 0, outcome
        return outcome.json

    return erase


def listed(source, **options):
    """Whom a run would read."""
    return set(scan(load_settings(source=source, write_back=False, **options)).files)


def test_an_erasure_reaches_every_warehouse_and_outlasts_a_restored_backup(
    source, run, erase, home, tmp_path
):
    backup = Path(shutil.copy(source / "eu/cy.db", tmp_path / "kept"))
    refresh(source)
    refresh(source / "eu", warehouse="eu")
    client, before = client_of(source), snapshot(source)
    assert status(client, "eu/cy.db") == 200

    done = erase(source, "eu/cy.db")

    assert (len(done["removed_from"]), done["file"]) == (2, str(source / "eu/cy.db"))
    assert keys_in(home) == {"ann.db", "bob.db"}
    assert snapshot(source) == before
    assert status(client, "eu/cy.db") == 404
    (source / "eu/cy.db").unlink()
    assert refresh(source / "eu", warehouse="eu").report.users == 0  # Not taken for unmounted.

    shutil.copy(backup, source / "eu/cy.db")
    summary = run(source)
    assert (summary["users"], summary["read"], summary["passed_over"]) == (2, 0, 1)
    assert summary["shrank_from"] is None
    assert listed(source / "eu") == set()
    assert keys_in(home) == {"ann.db", "bob.db"}
    assert [status(c, "eu/cy.db") for c in (client, client_of(source))] == [404, 404]
    assert (source / "eu/cy.db").read_bytes() == backup.read_bytes()
    assert not [p for p in home.rglob("*") if p.is_file() and b"cy.db" in p.read_bytes()]

    erase(source, "eu/cy.db", "--undo")
    assert (refresh(source).report.users, status(client, "eu/cy.db")) == (3, 200)
    assert listed(source / "eu") == {"cy.db"}
    assert list((home / "erasures").iterdir()) == []


def test_the_sensor_and_a_run_for_one_user_pass_over_them(source, erase):
    refresh(source)
    erase(source, "ann.db")
    User(source / "ann.db").read("john", 1)
    with opened(source) as (warehouse, _, settings):
        assert changes.waiting(warehouse, builtin.load(settings), settings) is None
    with pytest.raises(ValueError, match=r"no user 'ann\.db'"):
        refresh(source, user="ann.db")


def test_it_holds_for_another_dated_folder_of_the_warehouse_even_once_that_is_removed(
    source, erase, cli, home, tmp_path
):
    tuesday = Path(shutil.copytree(source, tmp_path / "tuesday"))
    pack(tuesday / "ann.db")
    refresh(source, write_back=False, warehouse="prod")
    erase(source, "ann.db")  # Without the name.
    refresh(tuesday, write_back=False, warehouse="prod")
    assert keys_in(home) == OTHERS
    assert status(client_of(tuesday, write_back=False), "ann.db") == 404
    assert cli("sources", "remove", "prod", "--yes").code == 0
    assert listed(tuesday, warehouse="prod") == listed(source) == OTHERS


def test_it_holds_for_a_warehouse_that_is_named_only_afterwards(source, erase, tmp_path):
    tuesday = shutil.copytree(source, tmp_path / "tuesday")
    erase(source, "ann.db")
    refresh(source, warehouse="prod")
    assert listed(tuesday, warehouse="prod") == OTHERS
    erase(tuesday, "ann.db", "--warehouse", "prod", "--undo")
    assert listed(source) == set(PEOPLE)


def test_someone_else_with_the_same_key_is_kept_and_named(source, cli, tmp_path):
    other = User(tmp_path / "other" / "ann.db").read("john", 1).path.parent
    warehouse = refresh(other, warehouse="other").warehouse.tables
    outcome = cli("user", "erase", source, "ann.db")
    assert "ann.db is also in other, from another file" in outcome.err
    assert keys_in(warehouse) == listed(other, warehouse="other") == {"ann.db"}


def test_a_warehouse_that_does_not_exist_is_refused_until_forced(source, cli):
    erase = ("user", "erase", source, "ann.db", "--warehouse", "prod")
    outcome = cli(*erase)
    assert (outcome.code, outcome.out, "no warehouse 'prod'" in outcome.err) == (1, "", True)
    assert "ann.db" in listed(source, warehouse="prod")

    assert cli(*erase, "--force").code == 0
    assert "ann.db" not in listed(source, warehouse="prod")


def test_it_follows_a_moved_folder(source, erase, home, tmp_path):
    refresh(source)
    erase(source, "ann.db")
    User(source / "ann.db").read("john", 1)
    moved = source.rename(tmp_path / "moved")
    refresh(moved)
    assert keys_in(home) == listed(moved, warehouse="new") == OTHERS
    erase(moved, "ann.db", "--undo")
    assert listed(moved) == set(PEOPLE)


def test_it_follows_a_single_file_that_is_moved(source, erase):
    erase(source / "ann.db", "ann.db")
    assert listed((source / "ann.db").rename(source / "eu" / "ann.db")) == set()


@pytest.mark.parametrize("key", ["ann.db", "./ann.db", "ann.db.gz", "link.db"])
def test_it_holds_for_the_file_under_any_name(source, erase, tmp_path, key):
    (source / "link.db").symlink_to("ann.db")
    (elsewhere := tmp_path / "links").mkdir()
    (elsewhere / "a.db").symlink_to(source / "ann.db")
    assert erase(source, key)["user"] == "ann.db"
    assert (listed(source), listed(elsewhere), listed(source / "ann.db")) == (OTHERS, set(), set())
    (source / "link.db").unlink()
    pack(source / "ann.db")
    assert listed(source) == OTHERS
    assert listed(tmp_path) == {f"monday/{key}" for key in OTHERS}


def test_it_holds_through_a_link_that_points_at_each_nights_folder(source, erase, tmp_path):
    (latest := tmp_path / "latest").symlink_to(source)
    erase(latest, "ann.db")
    latest.unlink()
    latest.symlink_to(shutil.copytree(source, tmp_path / "tuesday"))
    assert listed(latest) == OTHERS


def test_a_file_or_a_folder_that_is_already_gone_can_be_erased(source, erase, cli, home, tmp_path):
    refresh(source)
    kept = source.rename(tmp_path / "kept")
    assert erase(source, "ann.db")["file"] is None
    assert keys_in(home) == OTHERS
    assert_refused(cli("user", "erase", source, "dee.db", "--json"), 1, "--force")
    erase(source, "dee.db", "--force")
    User(kept / "dee.db")
    assert listed(kept.rename(source)) == OTHERS


def test_rows_go_also_from_a_damaged_table_and_where_the_manifest_is_lost(source, run, erase):
    warehouse = Path(run(source, "--warehouse", "prod")["warehouse"])
    (warehouse.parent / "manifest.parquet").unlink()
    profiles = warehouse / "profiles.parquet"
    profiles.write_bytes(profiles.read_bytes()[: profiles.stat().st_size // 2])
    assert erase(source, "ann.db")["removed_from"] == ["prod"]
    assert keys_in(warehouse) == OTHERS
    assert (warehouse / "fleet_totals.parquet").exists()
    assert set(refresh(source, warehouse="prod").table("profiles")["user_key"]) == OTHERS


def test_it_reaches_a_warehouse_of_format_4(source, erase):
    folder = shutil.copytree(FIXTURES / "format-4-home", folder_for(source))
    others = keys_in(folder) - {"b.db"}
    assert erase(source, "b.db")["removed_from"] == [folder.name]
    assert keys_in(folder) == others != set()


def test_the_tables_of_format_3_go_whole(source, erase, home):
    folder = shutil.copytree(FIXTURES / "format-3-home", folder_for(source))
    key = min(keys_in(folder))
    erase(source, key, "--force")
    assert key not in keys_in(home)


def test_an_erasure_that_a_run_holds_up_says_so_and_is_finished_by_repeating_it(
    source, erase, cli, home, monkeypatch
):
    refresh(source)
    monkeypatch.setattr(limits, "RUN_WAIT_SECONDS", 0.1)
    outcomes = []
    erasing = threading.Thread(
        target=lambda: outcomes.append(cli("user", "erase", source, "ann.db", "--json"))
    )
    with opened(source):
        erasing.start()
        erasing.join()
    assert outcomes[0].code == 1
    assert "unfinished, so repeat it" in outcomes[0].json["error"]
    assert listed(source) == OTHERS
    erase(source, "ann.db")
    assert keys_in(home) == OTHERS
    assert len(list((home / "erasures").iterdir())) == 1


@pytest.mark.parametrize("damage", [lambda text: b"", lambda text: text[:-2] + b"x\n"])
def test_a_damaged_record_stops_whatever_reads_files(source, erase, cli, home, damage):
    erase(source, "ann.db")
    (record,) = (home / "erasures").iterdir()
    assert record.stat().st_mode & 0o777 == 0o600
    record.write_bytes(damage(record.read_bytes()))
    cause = f"{record}: this record of an erasure is damaged"
    assert_refused(cli("run", source, "--no-history", "--json"), 1, cause)
    assert_refused(cli("serve", source, "--port", 0, "--json"), 1, cause)


@pytest.mark.parametrize(
    ("args", "code", "cause"),
    [
        (["nobody.db"], 1, "no user 'nobody.db'"),
        (["../monday/ann.db", "--force"], 1, "is no key"),
        (["", "--force"], 1, "is no key"),
        (["ann.db", "--undo"], 1, "is not erased"),
        (["ann.db", "--undo", "--force"], 2, "not both"),
        (["ann.db", "--warehouse", "../up"], 2, "warehouse must be"),
        ([], 2, "Missing argument 'KEY'"),
    ],
)
def test_a_bad_call_gets_one_line_and_erases_nobody(source, cli, home, args, code, cause):
    assert_refused(cli("user", "erase", source, *args, "--json"), code, cause)
    assert not (home / "erasures").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
@pytest.mark.parametrize("key", ["caf\\xe9.db", os.fsdecode(b"caf\xe9.db")], ids=["key", "name"])
@pytest.mark.parametrize("is_gone", [False, True])
@pytest.mark.slow
def test_a_name_that_is_not_utf8_is_exported_and_erased(source, cli, erase, home, key, is_gone):
    path = (source / "ann.db").rename(source / os.fsdecode(b"caf\xe9.db"))
    refresh(source)
    if is_gone:
        path.unlink()

    exported = cli("user", "export", source, key, "--output", source.parent / "out.zip", "--json")

    assert (exported.json["user"], len(exported.json["warehouses"])) == ("caf\\xe9.db", 1)
    assert (erase(source, key)["user"], keys_in(home)) == ("caf\\xe9.db", OTHERS)
