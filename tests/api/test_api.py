"""The routes of `amicus serve`, called in this process."""

import os
import shutil
import socket
import sqlite3
from datetime import timedelta

import pytest
import time_machine

from amicus.api import queues as turns
from tests.admin.conftest import assert_refused, copy_in_use, make_read_only, pack, snapshot
from tests.api.conftest import client_of, status
from tests.helpers import NOW, User, refresh
from tests.other_program import other_program

ANN = "/v1/users/ann.db/profile"


@pytest.fixture
def calls(monkeypatch):
    """Notes the first argument of each call of a function."""

    def watch(module, name):
        seen, real = [], getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, **k: seen.append(a[0]) or real(*a, **k))
        return seen

    return watch


def test_the_routes_give_what_the_commands_give(source, cli):
    client, path = client_of(source), source / "eu/cy.db"
    miss, hit = (client.get("/v1/users/eu/cy.db/profile") for _ in range(2))
    assert hit.json == cli("profile", "show", path, "--as-of", NOW, "--json").json
    assert miss.json == hit.json | {"cache_hit": False}
    assert miss.json == client.post("/v1/users/eu%2Fcy.db/profile").json
    assert hit.headers["Cache-Control"] == "no-store"
    usage = client.get("/v1/users/eu/cy.db/usage").json
    assert usage == cli("usage", path, "--as-of", NOW, "--json").json


def test_a_runs_profile_is_a_hit_that_leaves_the_folder_untouched(source):
    refresh(source)
    before = snapshot(source)
    assert client_of(source).get(ANN).json["cache_hit"]
    assert snapshot(source) == before


@pytest.mark.parametrize("write_back", [True, False])
def test_an_opt_out_holds_from_the_next_request(source, write_back):
    client = client_of(source, write_back=write_back)
    assert "Genesis" in client.get(ANN).json["prose"]
    ann = User(source / "ann.db").prefers("amicusEnabled", "0")
    for answer in (client.get(ANN), client.get(ANN), client.post(ANN)):
        assert (answer.json["opted_out"], answer.json["prose"]) == (True, "")
    assert client.get("/v1/users/ann.db/usage").json["monthly"] == []
    assert ann.cached() is None


def test_beside_the_app_only_a_post_writes_and_no_file_stays_open(source):
    client, ann = client_of(source), User(source / "ann.db")
    with other_program(ann.path):
        assert client.get(ANN).json["why_not_stored"] == "another program has the file open"
        assert ann.cached() is None
        assert client.post(ANN).json["prose"] == ann.cached()[0]
    assert client.get("/v1/users/ann.db/usage").status_code == 200
    assert [path.name for path in source.glob("ann*")] == ["ann.db"]


def test_without_write_back_nothing_is_written_and_a_profile_is_computed_once(
    source, tmp_path, calls, home
):
    (copies := tmp_path / "copies").mkdir()
    copy_in_use(source / "bob.db", copies / "bob.db", "UPDATE amicus_usage SET query_count = 50")
    shutil.copy(source / "ann.db", copies)
    pack(copies / "ann.db")
    make_read_only(copies)
    before, client = snapshot(copies), client_of(copies, None, write_back=False)
    with time_machine.travel(NOW + timedelta(days=36_500)):  # So that the files' times are past.
        assert client.get(ANN).json["why_not_stored"] == "the source is read without write-back"
        opened = calls(sqlite3, "connect")
        first = client.get(ANN).json
        assert opened == []
        assert not client.post(ANN).json["stored"]
        assert len(opened) == 1
    with time_machine.travel(NOW + timedelta(days=36_510)):
        assert client.get(ANN).json["generated_at"] > first["generated_at"]
    assert client.get("/v1/users/bob.db/usage").json["monthly"][0]["query_count"] == 50
    assert snapshot(copies) == before
    assert list((home / "copies").iterdir()) == []


def test_a_key_that_a_run_would_not_list_is_404_and_no_file_is_opened_or_made(
    source, tmp_path, calls
):
    for name in ("../outside.db", ".trash/a.db", "old.db", "ann.txt", "a.sync-conflict-1.db"):
        (source / name).parent.mkdir(exist_ok=True)
        shutil.copy(source / "ann.db", source / name)
    (source / "link.db").symlink_to("ann.db")
    (source / "up").symlink_to(tmp_path)
    (source / "packed.db.gz").write_bytes(b"")
    keys = [
        *("../outside.db", "%2E%2E/outside.db", "eu/../ann.db", "./ann.db", "eu//cy.db"),
        *(str(source / "ann.db"), "/ann.db", "%2Fann.db", "ann.db%00", "%FF.db", "x" * 5000),
        *(".trash/a.db", "old.db", "ann.txt", "a.sync-conflict-1.db", "link.db", "up/outside.db"),
        *("new.db", "eu", "ann.db/", "packed.db", "packed.db.gz"),
    ]
    client, before = client_of(source, exclude=["old.db"]), snapshot(tmp_path)
    opened = calls(sqlite3, "connect")
    for key in keys:
        for call, route in ((client.get, "usage"), (client.post, "profile")):
            answer = call(f"/v1/users/{key}/{route}")
            assert (key, answer.status_code, list(answer.json)) == (key, 404, ["error"])
    assert (opened, snapshot(tmp_path)) == ([], before)


def test_the_source_is_scanned_again_only_for_a_file_that_is_new(source, calls):
    shutil.copy(source / "ann.db", source / "old.db")
    client = client_of(source, exclude=["old.db"])
    assert status(client, "old.db") == 404
    scanned = calls(os, "scandir")

    def scans():
        return scanned.count(str(source / "eu"))

    assert [status(client, key) for key in ("ann.db", "old.db", "dee.db")] == [200, 404, 404]
    assert scans() == 0
    (source / "ann.db").rename(source / "dee.db")
    assert [status(client, key) for key in ("dee.db", "dee.db", "ann.db")] == [200, 200, 404]
    assert scans() == 1


def test_a_link_to_the_latest_backup_is_followed_when_it_moves(source, tmp_path):
    (latest := tmp_path / "latest").symlink_to(source)
    client = client_of(latest, write_back=False)
    assert "Genesis" in client.get(ANN).json["prose"]
    pack(User(tmp_path / "tuesday" / "ann.db").read("jude", 1).path)
    latest.unlink()
    latest.symlink_to(tmp_path / "tuesday")
    assert "Jude" in client.get(ANN).json["prose"]
    assert status(client, "bob.db") == 404


def test_a_single_file_is_served_by_its_name(source):
    client = client_of(source / "ann.db")
    assert [status(client, key) for key in ("ann.db", "bob.db")] == [200, 404]
    assert client.get("/healthz").status_code == 200


def test_every_route_but_healthz_needs_the_token(source):
    client, wrong = client_of(source), {"Authorization": "Bearer wrong"}
    for route in (ANN, "/v1/users/ann.db/usage", "/v1/users/nobody.db/profile", "/"):
        answer = client.get(route, headers=wrong)
        assert (answer.status_code, list(answer.json)) == (401, ["error"])
        assert answer.headers["WWW-Authenticate"] == "Bearer"
    assert client.get("/healthz", headers=wrong).json == {"ok": True}


def test_each_failure_is_json_with_its_own_status(source, tmp_path, monkeypatch):
    (source / "bob.db").write_text("not SQLite " * 100)
    (source / "notes.db").write_text("")
    User(source / "notes.db").sql("CREATE TABLE notes (text)")
    client = client_of(source)
    broken = client.get("/v1/users/bob.db/profile")
    assert broken.status_code == 500
    assert broken.json == {"error": "bob.db: not a SQLite database (or it is encrypted)"}
    assert status(client, "notes.db") == client.get("/v1/users/notes.db/usage").status_code == 404
    assert client.delete(ANN).json == {"error": "method not allowed"}

    monkeypatch.setattr(turns, "WAIT_SECONDS", 0.3)
    with other_program(source / "ann.db") as app:
        app("BEGIN IMMEDIATE")
        locked = client.post(ANN)
    assert (locked.status_code, locked.headers["Retry-After"]) == (503, "1")
    assert client.post(ANN).status_code == 200

    source.rename(tmp_path / "unmounted")
    assert [client.get(route).status_code for route in ("/healthz", ANN)] == [503, 503]


def test_a_bad_call_of_the_command_gets_one_line(source, cli):
    assert_refused(cli("serve", source / "missing", "--json"), 1, "no such file")
    assert_refused(cli("serve", source, "--port", 70_000, "--json"), 2, "--port")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("serve", source, "--port", taken.getsockname()[1], "--json")
    assert_refused(outcome, 1, "it is in use")
