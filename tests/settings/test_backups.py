"""Without write-back, a command on one file changes nothing in it or beside it."""

import gzip
import shutil
import sqlite3
from contextlib import closing

import pytest

import amicus
from tests.fleet.conftest import contents
from tests.helpers import User, ago
from tests.manual import ROOT


@pytest.fixture(params=["plain", "gzipped", "with a wal", "with a journal"])
def backup(request, project, tmp_path):
    """Ann's file, as one of the ways of copying it leaves it. She has one conversation."""
    path = User(project / "backups" / "ann.db").path
    with amicus.open(path) as db:
        db.chats.create_thread("Grace", "t")
    if request.param == "gzipped":
        path.with_suffix(".db.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
        return path.with_suffix(".db.gz")
    if request.param != "plain":
        live = shutil.move(path, tmp_path / "ann.db")
        with closing(sqlite3.connect(live, isolation_level=None)) as app:
            if request.param == "with a journal":
                app.executescript("PRAGMA journal_mode = DELETE; PRAGMA cache_size = 1; BEGIN")
            app.execute("CREATE TABLE later AS SELECT zeroblob(500000)")
            for part in set(tmp_path.glob("ann.db*")) - {tmp_path / "ann.db-shm"}:
                shutil.copy(part, path.parent)
    return path


def test_commands_read_it_and_refuse_to_change_it(backup, cli, project, home, logged):
    before, file = contents(backup.parent), project / "amicus.toml"

    for flags in ([], ["--force"]):
        shown = cli("profile", "show", backup, "--json", *flags).json
        assert (shown["prose"].startswith("Studied 5 chapters"), shown["stored"]) == (True, False)
    assert cli("usage", backup).code == 0
    assert "Grace" in cli("chats", "list", backup).out
    assert "Grace" in cli("chats", "export", backup).out
    for command, *rest in [
        ("profile hide", "position"),
        ("profile unhide", "annotations"),
        ("profile clear",),
        ("chats rename", "t", "Works"),
        ("chats pin", "t"),
        ("chats delete", "t", "--yes"),
        ("chats clear", "--yes"),
        ("chats wipe",),
        ("chats import", ROOT / "tests" / "fixtures" / "export-4.json"),
        ("init",),
    ]:
        outcome = cli(*command.split(), backup, *rest)
        assert (outcome.code, outcome.err.count("\n")) == (1, 1), command
        assert outcome.err.startswith(f"amicus: {backup}: write_back is false in {file}"), command

    assert (contents(backup.parent), contents(home), logged()) == (before, {}, [])


def test_someone_who_never_consented_keeps_the_profile_in_their_backup(project, cli):
    bob = User("backups/bob.db")
    stored = bob.profile().prose
    assert cli("profile", "show", bob.path, "--json").json["opted_out"]
    assert bob.cached()[0] == stored


def test_a_flag_lets_one_command_write(project, cli):
    assert cli("profile", "hide", "backups/ann.db", "position", "--write-back").code == 0
    assert User("backups/ann.db").profile().hidden_sections == ("position",)


def test_the_library_reads_a_project_file_only_when_it_is_named(project, monkeypatch):
    ann = User("backups/ann.db").read("job", 6, at=ago(days=1))

    def seen(**arguments):
        with amicus.open(ann.path, **arguments) as db:
            return "study_time" in db.profile.sections, db.profile.generate(force=True).stored

    assert (seen(config="amicus.toml"), ann.cached()) == ((True, False), None)
    assert seen() == (False, True)
    monkeypatch.setenv("AMICUS_CONFIG", "amicus.toml")
    assert (seen(), seen(write_back=True)) == ((True, False), (True, True))


def test_the_library_refuses_a_write_and_removes_its_copy_on_closing(backup, home):
    db = amicus.open(backup, write_back=False)
    with pytest.raises(amicus.FileError, match="write_back is false, so nothing is written"):
        db.usage.increment()
    db.close()
    assert contents(home) == {}
