"""`amicus user export`."""

import json
import zipfile
from pathlib import Path

import polars as pl
import pytest

from tests.admin.conftest import assert_refused, make_read_only, pack, snapshot
from tests.helpers import NOW, User, refresh


@pytest.fixture
def export(cli, tmp_path):
    """Exports a person, and returns the text of each file in the zip."""

    def export(*args):
        (output := tmp_path / "export.zip").unlink(missing_ok=True)
        outcome = cli("user", "export", *args, "--output", output, "--as-of", NOW, "--json")
        assert outcome.code == 0, outcome
        assert output.stat().st_mode & 0o777 == 0o600
        with zipfile.ZipFile(output) as archive:
            assert archive.namelist() == outcome.json["files"]
            return {name: archive.read(name).decode() for name in archive.namelist()}

    return export


def test_it_holds_all_of_theirs_and_nothing_of_anyone_elses(source, run, export, cli, tmp_path):
    warehouse = Path(run(source, "--warehouse", "all")["warehouse"])
    refresh(source / "eu", warehouse="eu")
    refresh(User(tmp_path / "other" / "cy.db").read("jude", 1).path.parent)
    before = snapshot(source)

    files = export(source, "eu/cy.db")

    assert snapshot(source) == before
    shown = cli("profile", "show", source / "eu/cy.db", "--as-of", NOW, "--json").json
    assert json.loads(files["profile.json"]) == shown | {"stored_prose": shown["prose"]}
    assert files["conversations.json"] == cli("chats", "export", source / "eu/cy.db", "--json").out
    assert "A question on mark" in files["conversations.md"]
    assert json.loads(files["usage.json"])["today"] == 3
    for path in warehouse.iterdir():
        if "user_key" in (table := pl.read_parquet(path)).columns:
            rows = json.loads(files[f"warehouses/all/{path.stem}.json"])
            assert len(rows) == table.filter(user_key="eu/cy.db").height
    assert [row["user_key"] for row in json.loads(files["warehouses/eu/profiles.json"])] == [
        "cy.db"
    ]
    everything = str(files).lower()
    for word in ("ann.db", "bob.db", "genesis", "romans", "jude", "fleet_totals", str(tmp_path)):
        assert word.lower() not in everything


def test_a_read_only_gzipped_copy_of_someone_who_opted_out_gives_their_conversations(
    source, export, home
):
    User(source / "ann.db").prefers("amicusEnabled", "0")
    pack(source / "ann.db")
    make_read_only(source)
    before = snapshot(source)
    files = export(source, "ann.db")
    assert json.loads(files["profile.json"])["opted_out"]
    assert "A question on genesis" in files["conversations.json"]
    assert snapshot(source) == before
    assert [path for path in home.rglob("*") if path.is_file()] == []


def test_without_their_file_it_holds_the_warehouse_rows_and_with_a_damaged_table_it_says_so(
    source, export, cli, tmp_path
):
    warehouse = refresh(source, warehouse="prod").warehouse.tables
    (source / "ann.db").unlink()
    # The new file is likely to be given the inode of the deleted one.
    stranger = User(tmp_path / "other" / "ann.db").path
    assert "genesis" not in str(export(stranger.parent, "ann.db"))
    files = export(source, "ann.db")
    assert "profile.json" not in files
    assert "Genesis" in files["warehouses/prod/profiles.json"]

    (warehouse / "profiles.parquet").write_bytes(b"PAR1")
    outcome = cli("user", "export", source, "bob.db", "--output", tmp_path / "b.zip", "--json")
    assert outcome.code == 1
    assert outcome.json["missing"] == ["the table profiles of prod, which is damaged"]
    assert {"MISSING.txt", "conversations.md"} <= set(outcome.json["files"])


@pytest.mark.parametrize(
    ("args", "code", "cause"),
    [
        (["nobody.db", "-o", "a.zip"], 1, "no user 'nobody.db'"),
        (["/ann.db", "-o", "a.zip"], 1, "is no key"),
        (["bob.db", "-o", "a.zip"], 1, "is erased"),
        (["ann.db", "-o", "taken.zip"], 1, "already exists"),
        (["ann.db", "-o", "missing/a.zip"], 1, "cannot be written: no such file"),
        (["ann.db", "-o", "ann.db-wal"], 2, "must name a .zip file"),
        (["ann.db"], 2, "Missing option '--output'"),
    ],
)
def test_a_bad_call_gets_one_line_and_writes_nothing(source, cli, monkeypatch, args, code, cause):
    monkeypatch.chdir(source)
    (source / "taken.zip").write_text("mine")
    assert cli("user", "erase", ".", "bob.db").code == 0
    before = snapshot(source)
    assert_refused(cli("user", "export", ".", *args, "--json"), code, cause)
    assert snapshot(source) == before
