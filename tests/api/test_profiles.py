"""The routes of a profile, and whose profile is given at all."""

import shutil
from datetime import timedelta

import pytest
import time_machine

import amicus
from amicus.api import remembered
from amicus.api.workers import Workers
from amicus.sqlite.fingerprint import fingerprint
from tests.admin.conftest import copy_in_use, make_read_only, pack, snapshot
from tests.api.conftest import ANN, client_of, metric, refusal, status
from tests.helpers import NOW, User, ago, refresh
from tests.other_program import other_program

PROFILE = f"{ANN}/profile"
SECTIONS = f"{PROFILE}/sections"


@pytest.fixture
def worked(monkeypatch):
    """Has an item for each call of a worker. Nothing else opens a file for a profile."""
    asked, real = [], Workers.run
    monkeypatch.setattr(Workers, "run", lambda self, work: asked.append(work) or real(self, work))
    return asked


def remember(client, path):
    """Ask until the server has seen the file at rest, as it must have to answer from memory."""
    client.get(PROFILE)
    assert fingerprint(str(path), wait=True)
    return client.get(PROFILE).json()


def test_the_routes_give_what_the_commands_give(source, cli):
    client, path = client_of(source), source / "eu/cy.db"
    miss, hit = (client.get("/v1/users/eu/cy.db/profile") for _ in range(2))
    assert hit.json() == cli("profile", "show", path, "--as-of", NOW, "--json").json
    assert miss.json() == hit.json() | {"cache_hit": False}
    assert miss.json() == client.post("/v1/users/eu%2Fcy.db/profile").json()
    assert hit.headers["Cache-Control"] == "no-store"
    usage = client.get("/v1/users/eu/cy.db/usage").json()
    assert usage == cli("usage", path, "--as-of", NOW, "--json").json


def test_a_runs_profile_is_a_hit_that_leaves_the_folder_untouched(source):
    refresh(source)
    before = snapshot(source)
    assert client_of(source).get(PROFILE).json()["cache_hit"]
    assert snapshot(source) == before


def test_a_settings_screen_can_show_reasons_hide_a_section_and_clear_the_profile(source):
    client, ann = client_of(source), User(source / "ann.db")
    sections = {each["section"]: each for each in client.get(SECTIONS).json()}
    assert (sections["position"]["status"], sections["approach"]["hidden"]) == ("included", True)
    assert "6" in sections["baseline"]["evidence"] and sections["baseline"]["rule"]

    hidden = client.put(f"{SECTIONS}/position", json={"hidden": True}).json()
    assert (hidden["hidden_sections"], hidden["prose"]) == (["position"], ann.cached()[0])
    assert "Last read" not in hidden["prose"]
    assert client.delete(PROFILE).status_code == 204
    assert ann.cached() is None
    assert client.get(PROFILE).json()["prose"] == hidden["prose"]
    shown = client.put(f"{SECTIONS}/position", json={"hidden": False})
    assert "Last read" in shown.json()["prose"]

    code, message = refusal(client.put(f"{SECTIONS}/postion", json={"hidden": True}))
    assert code == 422 and "no section 'postion'" in message


@pytest.mark.parametrize("write_back", [True, False])
def test_an_opt_out_holds_from_the_next_request(source, write_back):
    client = client_of(source, write_back=write_back)
    assert "Genesis" in remember(client, source / "ann.db")["prose"]
    ann = User(source / "ann.db").prefers("amicusEnabled", "0")
    for answer in (client.get(PROFILE), client.get(PROFILE), client.post(PROFILE)):
        assert (answer.json()["opted_out"], answer.json()["prose"]) == (True, "")
    assert client.get(f"{ANN}/usage").json()["monthly"] == client.get(SECTIONS).json() == []
    assert ann.cached() is None


def test_by_default_someone_who_never_consented_is_answered_as_opted_out_and_loses_nothing(source):
    refresh(source)
    User(source / "bob.db").prefers("amicusEnabled", "0")
    client, before = client_of(source, require_opt_in=None), snapshot(source)
    answers = [client.get(PROFILE).json(), client.post(PROFILE).json()]
    assert client.get(f"{ANN}/usage").json()["monthly"] == client.get(SECTIONS).json() == []
    assert snapshot(source) == before
    assert answers == [client.get("/v1/users/bob.db/profile").json()] * 2

    hidden = client.put(f"{SECTIONS}/position", json={"hidden": True}).json()
    assert hidden == answers[0] | {"hidden_sections": ["position"]}
    ann = User(source / "ann.db")
    assert ann.cached() and ann.months()
    ann.prefers("amicus_opt_in_accepted_at", ago(hours=1))
    assert "Genesis" in client.get(PROFILE).json()["prose"]


def test_a_file_from_init_needs_consent_only_if_the_setting_says_so(source):
    amicus.open(source / "new.db", create=True).close()
    clients = (client_of(source, require_opt_in=given) for given in (None, True))
    answers = [client.get("/v1/users/new.db/profile").json() for client in clients]
    assert [answer["opted_out"] for answer in answers] == [False, True]


def test_beside_the_app_only_a_post_writes_and_no_file_stays_open(source):
    client, ann = client_of(source), User(source / "ann.db")
    with other_program(ann.path):
        assert client.get(PROFILE).json()["why_not_stored"] == "another program has the file open"
        assert ann.cached() is None
        assert client.post(PROFILE).json()["prose"] == ann.cached()[0]
    assert client.get(f"{ANN}/usage").status_code == 200
    assert [path.name for path in source.glob("ann*")] == ["ann.db"]


def test_a_file_is_opened_again_only_once_it_or_the_clock_changes_the_profile(source, worked):
    client, ann = client_of(source, None), User(source / "ann.db")
    first = client.get(PROFILE).json()
    worked.clear()
    assert (client.get(PROFILE).json(), worked) == (first | {"cache_hit": True}, [])
    with time_machine.travel(timedelta(days=8)):
        client.get(PROFILE)
    assert worked

    remember(client, ann.path)
    with other_program(ann.path) as app:  # The change is in the WAL alone.
        app("DELETE FROM reading_progress")
        assert "Genesis" not in client.get(PROFILE).json()["prose"]


def test_the_least_recent_profile_is_forgotten_when_memory_is_full(source, worked, monkeypatch):
    monkeypatch.setattr(remembered, "MOST_BYTES", 3_000)  # Room for one.
    client = client_of(source, write_back=False)
    for key in ("ann.db", "ann.db", "bob.db", "bob.db", "ann.db"):
        assert status(client, key) == 200
    assert len(worked) == 3


def test_without_write_back_nothing_is_written_and_a_profile_is_computed_once(source, tmp_path):
    (copies := tmp_path / "copies").mkdir()
    copy_in_use(source / "bob.db", copies / "bob.db", "UPDATE amicus_usage SET query_count = 50")
    shutil.copy(source / "ann.db", copies)
    pack(copies / "ann.db")
    make_read_only(copies)
    before, client = snapshot(copies), client_of(copies, None, write_back=False, chats=True)
    first = client.get(PROFILE).json()
    assert first["why_not_stored"] == "the source is read without write-back"
    assert client.get(PROFILE).json() == first
    assert not client.post(PROFILE).json()["stored"]
    assert [metric(client, "amicus_profiles_total", result=r) for r in ("hit", "miss")] == [1, 2]
    with time_machine.travel(timedelta(days=10)):
        assert client.get(PROFILE).json()["generated_at"] > first["generated_at"]
    assert client.get("/v1/users/bob.db/usage").json()["monthly"][0]["query_count"] == 50
    assert len(client.get(SECTIONS).json()) == 8
    (thread,) = client.get(f"{ANN}/threads").json()

    path = f"/threads/{thread['thread_id']}"
    for method, route, body in [
        ("PUT", "", None),
        ("DELETE", "/profile", None),
        ("PUT", "/profile/sections/focus", {"hidden": True}),
        ("POST", "/usage", {"monthly_limit": 9}),
        ("POST", "/usage/refund", {"day": "2026-12-20"}),
        ("POST", "/threads", {}),
        ("DELETE", "/threads", None),
        ("PATCH", path, {"pinned": True}),
        ("DELETE", path, None),
        ("POST", f"{path}/messages", {"role": "user", "content": "Why?"}),
    ]:
        code, message = refusal(client.request(method, ANN + route, json=body))
        assert code == 409 and "without write-back" in message, route
    assert snapshot(copies) == before


def test_a_newer_packed_backup_with_an_opt_out_replaces_the_plain_one(source):
    client, path = client_of(source, write_back=False), source / "ann.db"
    assert "Genesis" in remember(client, path)["prose"]
    newer = User(shutil.copy(path, source.parent)).prefers("amicusEnabled", "0")
    pack(newer.path)
    shutil.copy(f"{newer.path}.gz", source)
    assert client.get(PROFILE).json()["opted_out"]
    path.unlink()
    assert client.get(PROFILE).json()["opted_out"]
