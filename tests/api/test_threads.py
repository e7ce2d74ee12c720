"""Conversations over HTTP."""

from urllib.parse import quote

import pytest

import amicus
from tests.api.conftest import ANN, client_of, refusal
from tests.other_program import on_disk

THREADS = f"{ANN}/threads"


@pytest.fixture
def client(source):
    return client_of(source, chats=True)


def test_without_chats_the_token_reaches_no_conversation(source):
    client = client_of(source)
    for method in ("GET", "POST", "DELETE"):
        for route in (THREADS, f"{THREADS}/t-1", f"{THREADS}/t-1/messages"):
            assert client.request(method, route).status_code == 404
    assert "/threads" not in client.get("/openapi.json").text


def test_a_conversation_is_stored_as_the_library_stores_it(client, source):
    created = client.post(THREADS, json={"chapter_ref": "romans:9"})
    thread_id = created.json()["thread_id"]
    path = f"{THREADS}/{thread_id}"
    cited = {"chunk_id": "c", "source_type": "note", "display_label": "Calvin", "scholar_id": None}
    sent = [
        {"role": "user", "content": "What is ἐκλογή?"},
        {"role": "assistant", "content": "Election.", "citations": [cited], "follow_ups": ["Why?"]},
    ]
    answers = [client.post(f"{path}/messages", json=message) for message in sent]
    assert [answer.status_code for answer in (created, *answers)] == [201] * 3
    listed = client.get(f"{path}/messages").json()
    assert listed == [
        answer.json() | message for answer, message in zip(answers, sent, strict=True)
    ]
    assert client.get(path).json()["title"] == "What is ἐκλογή?"

    changed = client.patch(path, json={"title": "Election", "pinned": True}).json()
    assert client.patch(path, json={"title": " ", "pinned": False}).status_code == 422
    assert client.get(THREADS).json()[0] == changed
    with amicus.open(source / "ann.db") as db:
        thread, messages = db.chats.get_thread(thread_id), db.chats.list_messages(thread_id)
    assert (thread.title, thread.pinned, thread.chapter_ref) == ("Election", True, "romans/9")
    assert messages[1].citations == (amicus.Citation(**cited),)


def test_a_message_that_is_posted_twice_is_stored_once_and_other_text_conflicts(client):
    client.post(THREADS, json={"thread_id": "t"})
    path, message = f"{THREADS}/t/messages", {"role": "user", "content": "Why?", "message_id": "m"}
    first, second = (client.post(path, json=message).json() for _ in range(2))
    assert client.post(path, json=message | {"content": "How?"}).status_code == 409
    assert client.get(path).json() == [first] == [second]
    assert client.post(THREADS, json={"thread_id": "t"}).status_code == 409
    client.post(THREADS, json={"thread_id": "other"})
    assert client.post(f"{THREADS}/other/messages", json=message).status_code == 409


def test_threads_and_matches_come_in_pages(client):
    for number in range(5):
        client.post(THREADS, json={"thread_id": str(number), "title": f"Grace {number}"})

    def pages(**asked):
        found = (client.get(THREADS, params=asked | {"offset": n, "limit": 4}) for n in (0, 4))
        return [[each["thread_id"][0] for each in page.json()] for page in found]

    assert pages() == [list("4321"), list("0t")]
    assert pages(search="GRÂCE") == [list("4321"), list("0")]
    assert pages(search="GRÂCE", exact=True) == [[], []]


@pytest.mark.parametrize(
    "thread_id", ["profile", "usage", "messages", "a/b", "100% é?\n", "...", "a.db", "a/messages/b"]
)
def test_a_thread_is_found_whatever_its_id(client, thread_id):
    client.post(THREADS, json={"thread_id": thread_id})
    path = f"{THREADS}/{quote(thread_id, safe='')}"
    assert client.get(path).json()["thread_id"] == thread_id
    assert client.get(f"{path}/messages").json() == []


def test_an_id_that_no_path_could_address_is_refused(client):
    for thread_id in (".", "..", "a/./b", "../a", "a/messages", "a/messages\n", "a.DB/profile"):
        code, message = refusal(client.post(THREADS, json={"thread_id": thread_id}))
        assert code == 422 and message.startswith("thread_id: must fit in a URL's path")
    assert len(client.get(THREADS).json()) == 1


def test_a_chapter_ref_is_a_book_and_a_chapter_and_never_free_text(client):
    form = "chapter_ref: must be a book's id and a chapter, such as romans/9 or 1_john/4"
    for text in ("Why did my mother die", "why me/1", "romans", "romans/0", "romans/9\n", "3:16"):
        assert refusal(client.post(THREADS, json={"chapter_ref": text})) == (422, form)
    for reference in ("1_corinthians/13", "song_of_solomon/2", "psalms/119", None):
        created = client.post(THREADS, json={"chapter_ref": reference})
        assert created.json()["chapter_ref"] == reference


def test_a_cleared_search_box_lists_every_thread(client):
    (thread,) = client.get(THREADS).json()
    for blank in ("", " "):
        assert client.get(THREADS, params={"search": blank}).json() == [thread]


def test_an_unknown_thread_is_404_on_each_of_its_routes(client):
    for method, route, body in [
        ("GET", "", None),
        ("PATCH", "", {}),
        ("DELETE", "", None),
        ("GET", "/messages", None),
        ("POST", "/messages", {"role": "user", "content": "Why?"}),
    ]:
        answer = client.request(method, f"{THREADS}/gone{route}", json=body)
        assert refusal(answer) == (404, "there is no thread 'gone'")


@pytest.mark.parametrize("whole_history", [True, False])
def test_deleting_wipes_the_text_and_keeps_the_count_of_queries(client, source, whole_history):
    (thread,) = client.get(THREADS).json()
    path = THREADS if whole_history else f"{THREADS}/{thread['thread_id']}"
    assert client.delete(path).json() == {"threads": 1, "wipe_pending": False}
    assert b"A question on" not in on_disk(source / "ann.db")
    assert client.get(f"{ANN}/usage").json()["this_month"] == 1
