"""What the server accepts and refuses, without a browser."""

import sqlite3
from contextlib import closing

import pytest

import amicus
from amicus import limits
from amicus.userfile.choosing import choose
from tests.helpers import User
from tests.web.servers import TOKEN, client_of, page_token

WRITES = [
    ("POST", "/threads", {}),
    ("POST", "/thread?id=t", {"content": "Hello", "message_id": "m2"}),
    ("PATCH", "/thread?id=t", {"title": "Other"}),
    ("DELETE", "/thread?id=t", {}),
    ("POST", "/import", {"messages": [{"role": "user", "content": "Hello"}]}),
    ("PUT", "/import", {}),
    ("DELETE", "/import", {}),
    ("POST", "/wipe", {}),
    ("POST", "/profile", {}),
    ("PATCH", "/profile", {"section": "focus", "hidden": True}),
    ("DELETE", "/profile", {}),
]


@pytest.fixture(autouse=True)
def thread(db):
    db.chats.create_thread("Grace", "t")
    db.chats.append_message("t", "user", "Private words", "m")


def rules(client, method):
    return [rule for rule in client.application.url_map.iter_rules() if method in rule.methods]


def test_no_get_changes_the_file(client, db, studied):
    before = db.chats.revision()
    for rule in rules(client, "GET"):
        address = rule.rule.replace("<path:filename>", "main.js")
        with client.get(address, query_string={"id": "t", "search": "words"}) as response:
            assert response.status_code == 200, address
            assert response.headers["Cache-Control"] == "no-store"
            assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert db.chats.revision() == before


@pytest.mark.parametrize(
    "credential", [None, "Bearer", "Bearer wrong", "Bearer é", f"Basic {TOKEN}"]
)
def test_without_the_token_nothing_but_scripts_and_styles_is_served(client, db, credential):
    del client.environ_base["HTTP_AUTHORIZATION"]
    headers = {"Authorization": credential} if credential else {}
    reads = [("GET", f"{r}?id=t", None) for r in rules(client, "GET") if r.endpoint != "static"]
    before = db.chats.revision()
    for method, address, body in [*reads, *WRITES]:
        response = client.open(address, method=method, json=body, headers=headers)
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert response.text.endswith("open the whole address that amicus ui printed")
    assert db.chats.revision() == before
    with client.get("/static/main.js") as script:
        assert script.status_code == 200


def test_the_token_is_taken_from_the_address_too_and_never_becomes_a_cookie(client):
    del client.environ_base["HTTP_AUTHORIZATION"]
    for token in (TOKEN, page_token(client.application)):
        assert "Set-Cookie" not in client.get("/", query_string={"token": token}).headers
        assert "Private words" in client.get(f"/thread?id=t&token={token}").text
    assert client.get("/thread?id=t&token=").status_code == 401


def test_a_file_from_before_amicus_is_shown_and_not_migrated(tmp_path):
    path = tmp_path / "old.db"
    with closing(sqlite3.connect(path)) as con:
        con.execute("CREATE TABLE reading_progress (book_id, chapter_num, completed_at)")
    before = path.read_bytes()
    with amicus.open(path) as old:
        client = client_of(old, path)
        assert "No conversations yet" in client.get("/threads").text
        assert "New to Companion Study" in client.get("/profile").text
        assert "No months to chart yet" in client.get("/usage").text
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("127.0.0.1:8470", 200),
        ("localhost:9000", 200),
        ("example.test", 403),
        ("localhost.example.test:8470", 403),
        ("localhost:8470@example.test", 403),
    ],
)
def test_only_loopback_names_are_answered(client, host, status):
    response = client.get("/thread?id=t", environ_overrides={"HTTP_HOST": host})
    assert response.status_code == status
    assert ("Private words" in response.text) == (status == 200)


@pytest.mark.parametrize("origin", ["https://example.test", "http://localhost:81", "null", None])
def test_no_write_is_accepted_from_another_origin(client, db, origin):
    assert len(WRITES) == sum(
        len(rules(client, verb)) for verb in ("POST", "PUT", "PATCH", "DELETE")
    )
    del client.environ_base["HTTP_ORIGIN"]
    headers = {"Origin": origin} if origin else {}
    before = db.chats.revision()
    for method, address, body in WRITES:
        assert client.open(address, method=method, json=body, headers=headers).status_code == 403
    assert db.chats.revision() == before


def test_another_site_may_link_to_the_page_but_not_search_it(client):
    headers = {"Sec-Fetch-Site": "cross-site"}
    assert client.get("/", headers=headers).status_code == 200
    assert client.get("/threads?search=words", headers=headers).status_code == 403


def test_a_tab_that_was_opened_on_another_file_cannot_write(client, db):
    response = client.delete("/thread?id=t", headers={"Amicus-File": "another"})
    assert (response.status_code, "reload the page" in response.text) == (409, True)
    assert db.chats.get_thread("t")


def test_a_file_that_was_moved_away_is_not_written(client, db, path):
    path.rename(path.with_name("moved.db"))
    assert "was moved, deleted or replaced" in client.post("/threads").text
    db.close()
    assert User(path.with_name("moved.db")).sql("SELECT count(*) FROM amicus_threads") == [(1,)]


@pytest.mark.parametrize(
    ("method", "address", "body", "status", "cause"),
    [
        ("GET", "/thread?id=nope", None, 404, "no thread 'nope'"),
        ("GET", "/thread.md?id=nope", None, 404, "no thread 'nope'"),
        ("GET", "/thread.md", None, 400, "not empty"),
        ("GET", "/threads?limit=-1", None, 400, "limit must be a whole number"),
        ("POST", "/thread?id=t", "{", 400, "must be a JSON object"),
        ("POST", "/thread?id=t", '{"content": 7}', 400, "content must be text"),
        ("POST", "/thread?id=t", '{"content": " "}', 400, "cannot be blank"),
        ("POST", "/thread?id=t", '{"content": "New", "message_id": "m"}', 409, "is taken"),
        pytest.param("POST", "/thread?id=t", "[" * 200_000, 400, "too deeply", id="nested"),
        ("PATCH", "/thread?id=t", '{"title": " "}', 400, "cannot be blank"),
        ("PATCH", "/thread?id=t", '{"pinned": "yes"}', 400, "true or false"),
        ("PATCH", "/profile", '{"section": "x", "hidden": true}', 400, "no section 'x'"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(client, db, method, address, body, status, cause):
    before = db.chats.revision()
    response = client.open(address, method=method, data=body, content_type="application/json")
    assert (response.status_code, response.mimetype) == (status, "text/plain")
    assert cause in response.text
    assert db.chats.revision() == before


def test_a_newcomer_is_told_what_will_fill_the_profile(client):
    shown = client.get("/profile").text
    assert "New to Companion Study" in shown
    assert "once you have read 5 chapters, or 3 of one book" in shown
    assert "Read a chapter in the app, and its genre appears here" in shown


@pytest.mark.parametrize(
    ("reference", "name"),
    [("psalms/23", "Psalm 23"), ("1_samuel/3", "1 Samuel 3"), ("psalms", "Psalms")],
)
def test_a_threads_chapter_is_named_as_the_profile_names_it(client, app, reference, name):
    app.execute("UPDATE amicus_threads SET chapter_ref = ?", (reference,))
    assert f"<bdi>{name}</bdi>" in client.get("/thread?id=t").text


def test_sending_a_message_again_stores_it_once(client, db):
    for _ in range(2):
        response = client.post("/thread?id=t", json={"content": "Again", "message_id": "m2"})
        assert response.status_code == 204
    assert [each.content for each in db.chats.list_messages("t")] == ["Private words", "Again"]


@pytest.mark.parametrize("body", [None, {}])
def test_a_thread_can_be_started_without_a_message(client, db, body):
    thread_id = client.post("/threads", json=body).json["id"]
    assert db.chats.get_thread(thread_id).title == "New Chat"


def test_the_largest_message_fits_in_a_request_and_a_larger_one_is_named(client):
    def send(size):
        return client.post("/thread?id=t", json={"content": "x" * size, "message_id": str(size)})

    assert send(limits.MESSAGE_BYTES).status_code == 204
    assert "over the limit of 4 MiB" in send(limits.MESSAGE_BYTES + 1).text


@pytest.mark.parametrize("choice", [{"section": "focus", "hidden": True}, {"app_compat": True}])
def test_a_choice_that_was_stored_before_a_lock_came_is_no_failure(path, app, monkeypatch, choice):
    with amicus.open(path, timeout=0) as db:

        def choose_and_lock(*arguments):
            choose(*arguments)
            app.execute("BEGIN IMMEDIATE")

        monkeypatch.setattr("amicus.store.profile.choose", choose_and_lock)
        client = client_of(db, path)
        response = client.patch("/profile", json=choice)
        assert (response.status_code, app.in_transaction) == (204, True)
        assert "A preview, not stored yet" in client.get("/profile").text
