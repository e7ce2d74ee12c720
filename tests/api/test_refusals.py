"""Wrong calls and failures: each is JSON, with its own status, and names its cause."""

import socket

import pytest

from amicus import limits
from amicus.api import turns
from tests.admin.conftest import assert_refused
from tests.api.conftest import ANN, TOKEN, client_of, refusal, status
from tests.helpers import User, refresh
from tests.other_program import other_program

PROFILE = f"{ANN}/profile"
QUESTION = {"role": "user", "content": "PRIVATE"}


def test_every_route_but_healthz_needs_the_token(source):
    client = client_of(source, chats=True)
    paths = client.get("/openapi.json").json()["paths"]
    calls = [(m, path) for path in paths.keys() - {"/healthz"} for m in paths[path]]
    del client.headers["Authorization"]
    for method, path in [*calls, ("GET", "/"), ("GET", f"{PROFILE}?token={TOKEN}")]:
        for header in ("", "Bearer wrong", f"Basic {TOKEN}"):
            url = path.replace("{key}", "ann.db")
            answer = client.request(method, url, headers={"Authorization": header})
            assert (refusal(answer)[0], answer.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert len(calls) == 19
    assert client.get("/healthz").json() == {"ok": True}


def test_there_is_no_page_that_would_load_scripts_from_elsewhere(source):
    client = client_of(source)
    assert {client.get(page).status_code for page in ("/docs", "/redoc")} == {404}


def test_head_is_answered_and_a_wrong_method_is_told_the_right_ones(source):
    client = client_of(source)
    assert client.head("/healthz").status_code == client.head(PROFILE).status_code == 200
    wrong = client.patch(PROFILE)
    assert refusal(wrong) == (405, "method not allowed")
    assert wrong.headers["Allow"] == "GET, POST, DELETE"


def test_the_log_gives_a_failures_cause_without_the_files_name(source, caplog):
    (source / "ann.db").rename(source / "ann.db.gz")
    code, message = refusal(client_of(source, write_back=False).get(PROFILE))
    assert code == 500 and message.endswith("rename it to ann.db")
    assert caplog.messages[-1].endswith("rename it to KEY")


def test_an_unknown_or_wrong_field_or_parameter_is_named_and_nothing_is_done(source):
    client, before = client_of(source, chats=True), User(source / "ann.db").dump()
    cited = {"chunk_id": "c", "source_type": "s", "display_label": "l", "url": "PRIVATE"}
    for method, route, body, named in [
        ("POST", "/profile", {"hidden_sections": ["focus"]}, "unknown field 'hidden_sections'"),
        ("POST", "/profile", ["focus"], "takes no body"),
        ("GET", "/profile?explain=true", None, "unknown parameter 'explain'"),
        ("PUT", "/profile/sections/focus", {"hiden": True}, "unknown field 'hiden'"),
        ("PUT", "/profile/sections/focus", {"hidden": "no"}, "hidden: "),
        ("POST", "/usage", {}, "monthly_limit: "),
        ("POST", "/usage", {"monthly_limit": True}, "monthly_limit: "),
        ("POST", "/usage?as_of=2026-01-01", {"monthly_limit": 9}, "unknown parameter 'as_of'"),
        ("POST", "/usage/refund", {"day": "today"}, "day must be a date"),
        ("DELETE", "/threads?thread_id=t", None, "unknown parameter 'thread_id'"),
        ("DELETE", "/threads", {"thread_id": "t"}, "unknown field 'thread_id'"),
        ("GET", "/threads?limit=0", None, "limit: "),
        ("POST", "/threads/t/messages", QUESTION | {"role": "system"}, "role: "),
        ("POST", "/threads/t/messages", QUESTION | {"citations": [cited]}, "'citations.0.url'"),
    ]:
        code, message = refusal(client.request(method, ANN + route, json=body))
        assert code == 422 and named in message and "PRIVATE" not in message, message
    assert User(source / "ann.db").dump() == before


def test_a_body_that_is_not_json_or_is_too_large_is_refused_as_json(source):
    client, as_json = client_of(source), {"Content-Type": "application/json"}

    def post(content, headers=as_json):
        return refusal(client.post(f"{ANN}/usage", content=content, headers=headers))

    assert post(b'{"monthly_limit":') == (422, "the body is not valid JSON")
    assert "Content-Type: application/json" in post(b'{"monthly_limit": 9}', {})[1]
    huge = b" " * (limits.REQUEST_BYTES + 1)
    assert post(huge)[0] == post(iter([huge]))[0] == 413


def test_half_an_emoji_is_stored_as_the_library_stores_it(source):
    client = client_of(source, chats=True)
    body, as_json = rb'{"title": "Cut \ud83d"}', {"Content-Type": "application/json"}
    assert client.post(f"{ANN}/threads", content=body, headers=as_json).json()["title"] == "Cut �"


def test_each_failure_of_a_file_has_its_own_status(source, monkeypatch):
    (source / "bob.db").write_text("not SQLite " * 100)
    (source / "notes.db").write_text("")
    User(source / "notes.db").sql("CREATE TABLE notes (text)")
    (source / "eu/cy.db").chmod(0o444)
    client = client_of(source, chats=True)
    broken = client.get("/v1/users/bob.db/profile")
    assert refusal(broken) == (500, "bob.db: not a SQLite database (or it is encrypted)")
    for route in ("profile", "profile/sections", "usage", "threads"):
        assert refusal(client.get(f"/v1/users/notes.db/{route}")) == (404, "no user 'notes.db'")
    assert refusal(client.delete("/v1/users/eu/cy.db/profile")) == (409, "the file is read-only")
    assert status(client, "eu/cy.db") == 200

    monkeypatch.setattr(turns, "LOCK_SECONDS", 0.3)
    with other_program(source / "ann.db") as app:
        app("BEGIN IMMEDIATE")
        for locked in (client.post(PROFILE), client.post(f"{ANN}/threads")):
            assert refusal(locked) == (503, "ann.db: locked by another program")
            assert locked.headers["Retry-After"] == "1"
    assert client.post(PROFILE).status_code == 200


def test_a_bad_call_of_the_command_gets_one_line(source, cli, tmp_path):
    assert_refused(cli("serve", source / "missing", "--json"), 1, "no such file")
    assert_refused(cli("serve", "--json"), 2, "give PATH")
    assert_refused(cli("serve", source, "--port", 70_000, "--json"), 2, "--port")
    assert_refused(cli("serve", source, "--port", 0, "--socket", "s", "--json"), 2, "not both")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("serve", source, "--port", taken.getsockname()[1], "--json")
    assert_refused(outcome, 1, "it is in use")


def test_a_socket_takes_the_place_of_no_file_and_no_running_server(source, cli, monkeypatch):
    monkeypatch.chdir(source)
    with socket.socket(socket.AF_UNIX) as other:
        other.bind("taken")
        other.listen()
        for name in ("taken", "ann.db"):
            assert_refused(cli("serve", source, "--socket", name, "--json"), 1, "it is in use")
            assert (source / name).exists()


@pytest.mark.parametrize("setting", [{"require_opt_in": True}, {"write_back": False}], ids=str)
def test_serve_stops_if_it_has_lost_a_setting_of_the_last_run(source, cli, setting):
    refresh(source, warehouse="prod", **setting)
    outcome = cli("serve", source, "--warehouse", "prod", "--port", 0, "--json")
    assert_refused(outcome, 2, f"--reset {next(iter(setting))}")
