"""Keys and inodes are used again. All these files come from one template, with one first time."""

import json
import shutil
import signal
import subprocess
import sys
import zipfile
from datetime import timedelta

import pytest
import time_machine

import amicus
from amicus.fleet import run as steps
from tests.admin.conftest import keys_in, pack
from tests.helpers import NOW, Run, User, ago, opened, refresh

# Signals itself when it first opens a temporary copy.
_SIGNALLED = """
import os, sys
from amicus.cli import main

def audit(event, args):
    if event == "sqlite3.connect" and "copy.db" in str(args[0]):
        os.kill(os.getpid(), int(sys.argv[1]))
sys.addaudithook(audit)
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture
def export(cli, tmp_path):
    def export(*args):
        (output := tmp_path / "export.zip").unlink(missing_ok=True)
        outcome = cli("user", "export", *args, "--output", output, "--as-of", NOW)
        with zipfile.ZipFile(output) as archive:
            return outcome, {name: archive.read(name).decode() for name in archive.namelist()}

    return export


def overwrite(path, other):
    """Another person's file, with this one's name and inode."""
    path.write_bytes(other.path.read_bytes())
    return User(path)


@pytest.mark.parametrize("has_own_first_time", [False, True])
def test_an_export_leaves_out_whoever_had_the_key_before(
    source, export, tmp_path, has_own_first_time
):
    refresh(source, warehouse="prod")
    newcomer = overwrite(source / "bob.db", User(tmp_path / "new.db").read("jude", 1))
    if has_own_first_time:
        newcomer.sql("UPDATE _migrations SET applied_at = '2026-12-19 08:00:00'")

    outcome, files = export(source, "bob.db", "--warehouse", "prod")

    assert (outcome.code, "Jude" in files["profile.json"]) == (0, True)
    assert "romans" not in str(files).lower()
    assert ("rows of prod are left out" in outcome.err) != has_own_first_time
    refresh(source, warehouse="prod")
    assert "jude" in export(source, "bob.db")[1]["warehouses/prod/stg_chapters.json"]


def test_an_export_has_the_rows_of_someone_whose_file_has_changed_since(source, export):
    refresh(source, warehouse="prod")
    pack(User(source / "bob.db").read("romans", 1, at=ago(hours=1)).path)
    outcome, files = export(source, "bob.db")
    assert (outcome.err, len(json.loads(files["warehouses/prod/stg_chapters.json"]))) == ("", 6)


def test_an_export_of_a_damaged_file_has_the_warehouses_rows_and_says_what_is_missing(
    source, export
):
    refresh(source, warehouse="prod")
    (source / "bob.db").write_text("not SQLite " * 100)

    outcome, files = export(source, "bob.db")

    lack = "their profile, usage and conversations: bob.db: not a SQLite"
    assert (outcome.code, lack in outcome.err, lack in files["MISSING.txt"]) == (1, True, True)
    assert "Romans" in files["warehouses/prod/profiles.json"]


def test_an_export_of_a_file_that_is_gone_is_of_whoever_was_last_read_there(
    source, export, tmp_path
):
    refresh(source, warehouse="old")
    overwrite(source / "bob.db", User(tmp_path / "new.db").read("jude", 1))
    with time_machine.travel(timedelta(hours=1)):
        refresh(source, warehouse="new")
    (source / "bob.db").unlink()
    outcome, files = export(source, "bob.db")
    assert ("Jude" in str(files), "romans" in str(files).lower()) == (True, False)
    assert "rows of old are left out" in outcome.err


def test_an_export_leaves_out_tables_that_were_built_from_an_earlier_file(source, export, tmp_path):
    refresh(source, warehouse="prod")
    overwrite(source / "bob.db", User(tmp_path / "new.db").read("jude", 1))
    with opened(source, warehouse="prod") as step:
        steps.refresh(*step, ["user_files"])
    outcome, files = export(source, "bob.db")
    assert "jude" in files["warehouses/prod/raw_reading_progress.json"]
    assert ("romans" in str(files).lower(), "are left out" in outcome.err) == (False, True)


def test_an_opt_out_reaches_the_warehouse_of_a_folder_that_a_link_has_replaced(source, tmp_path):
    old = refresh(source, warehouse="old").warehouse.tables
    tuesday = shutil.copytree(source, tmp_path / "tuesday")
    User(tuesday / "bob.db").prefers("amicusEnabled", "0")
    shutil.rmtree(source)
    source.symlink_to(tuesday)
    refresh(source, warehouse="new")
    assert keys_in(old) == {"ann.db", "eu/cy.db"}


def test_other_people_with_a_deleted_folders_names_and_inodes_get_a_new_warehouse(
    source, run, cli, tmp_path, home
):
    run(source, as_of=ago(days=1))
    assert cli("user", "erase", source, "ann.db").code == 0
    prod = source.rename(tmp_path / "prod")
    for number, path in enumerate(sorted(prod.rglob("*.db")), start=1):
        overwrite(path, User(tmp_path / f"{number}.db").read("job", number))

    summary = run(prod)

    assert (summary["users"], summary["passed_over"]) == (3, 0)
    assert (Run(prod).table("fleet_totals").height, len(list(home.glob("sources/*")))) == (1, 2)


def test_a_moved_folder_is_known_by_its_history_although_every_file_has_changed(source, run):
    run(source, as_of=ago(days=1))
    moved = source.rename(source.with_name("moved"))
    for path in moved.rglob("*.db"):
        User(path).read("jude", 1)
    run(moved)
    assert Run(moved).table("fleet_totals").height == 2


def test_an_opt_out_spares_a_file_that_was_made_at_another_time(source, run, tmp_path):
    old = refresh(source, warehouse="old").warehouse.tables
    newcomer = overwrite(source / "bob.db", User(tmp_path / "new.db").prefers("amicusEnabled", "0"))
    newcomer.sql("UPDATE _migrations SET applied_at = '2026-12-19 08:00:00'")
    User(source / "ann.db").prefers("amicusEnabled", "0")
    run(source, "--warehouse", "new")
    assert keys_in(old) == {"bob.db", "eu/cy.db"}


@pytest.mark.parametrize(
    ("number", "command"),
    [(signal.SIGTERM, "export"), (signal.SIGTERM, "run"), (signal.SIGKILL, "export")],
)
@pytest.mark.slow
def test_no_copy_of_a_backup_outlasts_a_command_that_is_stopped(source, cli, home, number, command):
    pack(source / "ann.db")
    args = {
        "export": ("user", "export", source, "ann.db", "--output", source / "ann.zip"),
        "run": ("run", source, "--no-write-back"),
    }
    stopped = subprocess.run([sys.executable, "-c", _SIGNALLED, str(int(number)), *args[command]])

    is_killed = number == signal.SIGKILL
    assert (stopped.returncode, any(home.rglob("copy.db"))) == (-9 if is_killed else 130, is_killed)
    assert cli("user", "erase", source, "bob.db").code == 0
    assert list((home / "copies").iterdir()) == []


def test_a_copy_in_use_is_left_to_its_reader(source, cli, home, monkeypatch):
    pack(source / "ann.db")
    monkeypatch.setenv("AMICUS_WRITE_BACK", "false")
    with amicus.open(shutil.move(source / "ann.db.gz", source.parent)) as db:
        assert cli("user", "erase", source, "bob.db").code == 0
        assert any(home.rglob("copy.db")) and db.chats.list_threads()
    assert list((home / "copies").iterdir()) == []
