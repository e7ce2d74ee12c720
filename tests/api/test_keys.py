"""Which keys name a person, and making a file for a new one."""

import os
import shutil

import pytest

import amicus
from tests.admin.conftest import pack, snapshot
from tests.api.conftest import ANN, client_of, refusal, status
from tests.helpers import User, refresh


@pytest.fixture
def scans(source, monkeypatch):
    """Counts how often the source has been walked."""
    seen, real = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: seen.append(path) or real(path))
    return lambda: seen.count(str(source / "eu"))


def test_a_key_that_a_run_would_not_list_is_404_and_no_file_is_changed_or_made(source, tmp_path):
    for name in ("../outside.db", ".trash/a.db", "old.db", "ann.txt", "a.sync-conflict-1.db"):
        (source / name).parent.mkdir(exist_ok=True)
        shutil.copy(source / "ann.db", source / name)
    (source / "link.db").symlink_to("ann.db")
    (source / "up").symlink_to(tmp_path)
    (source / "packed.db.gz").write_bytes(b"")
    keys = [
        *("..%2Foutside.db", "%2E%2E/outside.db", "eu/%2E%2E/ann.db", "%2E/ann.db", "eu//cy.db"),
        *(str(source / "ann.db"), "/ann.db", "%2Fann.db", "ann.db%00", "%FF.db", "x" * 5000),
        *(".trash/a.db", "old.db", "ann.txt", "a.sync-conflict-1.db", "link.db", "up/outside.db"),
        *("new.db", "eu", "ann.db/", "packed.db", "packed.db.gz"),
    ]
    client, before = client_of(source, exclude=["old.db"]), snapshot(tmp_path)
    for key in keys:
        for call, route in ((client.get, "usage"), (client.post, "profile")):
            answer = call(f"/v1/users/{key}/{route}")
            assert (key, answer.status_code, list(answer.json())) == (key, 404, ["error"])
    assert snapshot(tmp_path) == before


def test_the_source_is_scanned_again_only_for_a_file_that_another_program_added(source, scans):
    shutil.copy(source / "ann.db", source / "old.db")
    client = client_of(source, exclude=["old.db"])
    assert status(client, "old.db") == 404
    before = scans()
    assert client.put("/v1/users/new.db").status_code == 201
    keys = ("ann.db", "new.db", "old.db", "dee.db")
    assert [status(client, key) for key in keys] == [200, 200, 404, 404]
    assert scans() == before
    shutil.copy(source / "ann.db", source / "dee.db")
    assert [status(client, "dee.db") for _ in range(2)] == [200, 200]
    assert scans() == before + 1


def test_a_link_to_the_latest_backup_is_followed_when_it_moves(source, tmp_path):
    (latest := tmp_path / "latest").symlink_to(source)
    client = client_of(latest, write_back=False)
    assert "Genesis" in client.get(f"{ANN}/profile").json()["prose"]
    pack(User(tmp_path / "tuesday" / "ann.db").read("jude", 1).path)
    latest.unlink()
    latest.symlink_to(tmp_path / "tuesday")
    assert "Jude" in client.get(f"{ANN}/profile").json()["prose"]
    assert status(client, "bob.db") == 404


def test_a_single_file_is_served_by_its_name(source):
    client = client_of((source / "ann.db").rename(source / "ann"))
    assert [status(client, key) for key in ("ann", "bob.db")] == [200, 404]
    assert [client.put(f"/v1/users/{key}").status_code for key in ("ann", "new.db")] == [200, 422]
    assert client.get("/healthz").status_code == 200


@pytest.mark.parametrize("write_back", [True, False])
def test_an_empty_mount_point_is_503_until_the_files_are_back(source, tmp_path, write_back):
    refresh(source, write_back=write_back)
    running = client_of(source, write_back=write_back)
    disk = source.rename(tmp_path / "disk")
    assert running.get("/healthz").status_code == status(running, "ann.db") == 503
    source.mkdir()
    clients = running, client_of(source, write_back=write_back)
    for client in clients:
        assert client.get("/healthz").status_code == status(client, "ann.db") == 503
        assert client.put(ANN).status_code == (503 if write_back else 409)
    source.rmdir()  # Nothing was made in it.
    disk.rename(source)
    for client in clients:
        assert client.get("/healthz").status_code == status(client, "ann.db") == 200


def test_put_makes_the_file_that_init_makes_and_leaves_an_existing_one_its_data(source, tmp_path):
    client = client_of(source)
    answers = [client.put("/v1/users/us/west/dee.db") for _ in range(2)]
    assert [answer.status_code for answer in answers] == [201, 200]
    amicus.open(tmp_path / "init.db", create=True).close()
    made, wanted = (User(path) for path in (source / "us/west/dee.db", tmp_path / "init.db"))
    schema = "SELECT sql FROM sqlite_master"
    assert made.sql(schema) == wanted.sql(schema)
    assert status(client, "us/west/dee.db") == client.put(ANN).status_code == 200
    assert "Genesis" in client.get(f"{ANN}/profile").json()["prose"]
    assert refresh(source).report.users == 4


def test_a_new_deployment_starts_from_an_empty_folder(tmp_path):
    client = client_of(tmp_path)
    assert (client.get("/healthz").status_code, status(client, "ann.db")) == (200, 404)
    assert (client.put(ANN).status_code, status(client, "ann.db")) == (201, 200)


def test_put_refuses_a_key_that_leaves_the_source_or_that_no_run_would_list(source, tmp_path):
    (source / "up").symlink_to(tmp_path)
    (source / "theirs.db").symlink_to(User(tmp_path / "other" / "theirs.db").path)
    (source / "notes.txt").write_text("")
    keys = [
        *("..%2Fnew.db", "%2E%2E/new.db", "eu/%2E%2E/new.db", str(tmp_path / "new.db"), "a//b.db"),
        *("up/new.db", "up/deeper/new.db", "theirs.db", "notes.txt/a.db"),
        *("new", "new.db.gz", ".trash/new.db", "old/new.db", "a.sync-conflict-1.db"),
        *("ann.db-wal", "ann.db-wal/a.db", "dee.db/a.db", "ann.db/a.db"),
        *("a%00.db", "a%0A.db", "x" * 250 + ".db", "x/" * 600 + "a.db"),
    ]
    client, before = client_of(source, exclude=["old"]), snapshot(tmp_path)
    for key in keys:
        assert (key, refusal(client.put(f"/v1/users/{key}"))[0]) == (key, 422)
    assert snapshot(tmp_path) == before

    (source / "dangling.db").symlink_to(tmp_path / "outside.db")
    assert client.put("/v1/users/dangling.db").status_code == 422
    assert not (tmp_path / "outside.db").exists()


def test_a_leading_dot_rules_out_a_folder_and_not_a_file(source):
    client = client_of(source)
    code, message = refusal(client.put("/v1/users/.hid/a.db"))
    assert code == 422 and "no folder whose name starts with a dot" in message
    assert client.put("/v1/users/.hid.db").status_code == 201


def test_put_makes_no_file_in_amicus_home(source, monkeypatch):
    monkeypatch.setenv("AMICUS_HOME", str(source / "home"))
    assert client_of(source).put("/v1/users/home/erasures/a.db").status_code == 422


def test_put_refuses_a_key_that_is_erased_packed_or_another_programs(source, cli):
    refresh(source)
    assert cli("user", "erase", source, "ann.db").code == 0
    (source / "ann.db").unlink()
    pack(source / "bob.db")
    (source / "notes.db").touch()
    User(source / "notes.db").sql("CREATE TABLE notes (text)")
    client, before = client_of(source), snapshot(source)
    for key, cause in (("ann.db", "erased"), ("bob.db", "packed"), ("notes.db", "another")):
        code, message = refusal(client.put(f"/v1/users/{key}"))
        assert code == 409 and cause in message
    assert snapshot(source) == before
