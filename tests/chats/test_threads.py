import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from uuid import UUID

import pytest

import amicus
from amicus import ChatMessage, ChatSession, Citation, limits

CALVIN = Citation("section_panel:calvin", "section_panel", "Calvin", "calvin")
INSERT = (
    "INSERT INTO amicus_messages (message_id, thread_id, role, content, created_at)"
    " VALUES (?, 't', 'user', 'x', ?)"
)


@pytest.fixture
def chats(db):
    """The store, with one untitled thread `t`."""
    db.chats.create_thread(thread_id="t")
    return db.chats


def ids(messages):
    return [message.message_id for message in messages]


def test_what_is_returned_is_what_is_stored(db, app):
    thread = db.chats.create_thread("Election", chapter_ref="romans:9")
    assert db.chats.get_thread(thread.thread_id) == thread
    message = db.chats.append_message(
        thread.thread_id, "assistant", "Yes.", citations=[CALVIN], follow_ups=["Why?"]
    )
    assert db.chats.list_messages(thread.thread_id) == [message]
    assert (message.citations, message.follow_ups) == ((CALVIN,), ("Why?",))
    assert UUID(thread.thread_id) != UUID(message.message_id)
    stored = app.execute("SELECT chapter_ref, last_message_at FROM amicus_threads").fetchone()
    assert stored == ("romans/9", f"{message.created_at:%Y-%m-%d %H:%M:%S}")
    assert db.usage.today() == 0


def test_a_thread_id_is_used_once(chats):
    with pytest.raises(amicus.ConflictError, match="'t'"):
        chats.create_thread("Again", "t")


def test_repeating_an_append_is_harmless_but_other_content_is_refused(chats):
    first = chats.append_message("t", "user", "one", "m")
    chats.create_thread(thread_id="other")
    assert chats.append_message("t", "user", "one", "m") == first
    for clash in [("t", "user", "two"), ("t", "assistant", "one"), ("other", "user", "one")]:
        with pytest.raises(amicus.ConflictError, match="'m'"):
            chats.append_message(*clash, "m")
    assert chats.list_messages("t") == [first]


def test_messages_of_one_second_keep_their_order_everywhere(db, chats, app):
    app.execute("UPDATE amicus_threads SET last_message_at = '2099-01-01 00:00:00'")
    assert len({chats.append_message("t", "user", f"say {k}", k).created_at for k in "zam"}) == 1
    seen_by_app = app.execute(
        "SELECT message_id FROM amicus_messages WHERE thread_id = 't' ORDER BY created_at"
    )
    assert [key for (key,) in seen_by_app] == list("zam")
    assert ids(chats.list_messages("t")) == ids(db.sessions.load("t").messages) == list("zam")
    assert ids(chats.search("say")) == [None, *"zam"]


def test_times_compare_as_instants_and_an_append_is_never_dated_earlier(chats, app):
    app.executemany(INSERT, [("b", "2099-01-01 11:00:00"), ("a", "2099-01-01T12:00:00+02:00")])
    app.execute("UPDATE amicus_threads SET last_message_at = '2099-01-01 11:00:00'")
    appended = chats.append_message("t", "user", "x", "c")
    assert appended.created_at == datetime(2099, 1, 1, 11, tzinfo=UTC)
    assert ids(chats.list_messages("t")) == list("abc")


def test_threads_list_pinned_first_then_latest_in_pages(db, app):
    rows = [
        ("old pinned", 1, "2020-01-01 00:00:00"),
        ("noon", 0, "2026-01-01 12:00:00"),
        ("bad", 0, "yesterday"),
        ("ten", 0, "2026-01-01T15:00:00+05:00"),
        ("one", 0, "2026-01-01T13:00:00Z"),
    ]
    app.executemany("INSERT INTO amicus_threads VALUES (?, 'x', NULL, ?, '2020-01-01', ?)", rows)
    assert [t.thread_id for t in db.chats.list_threads()] == ["old pinned", "one", "noon", "ten"]
    assert [t.thread_id for t in db.chats.list_threads(2, 1)] == ["one", "noon"]


def test_within_a_second_the_thread_with_the_last_message_leads(db, app):
    for key in "abc":
        db.chats.create_thread(key, key)
    app.execute("UPDATE amicus_threads SET last_message_at = '2099-01-01 00:00:00'")
    for key in "bca":
        db.chats.append_message(key, "user", "x")
    assert [t.thread_id for t in db.chats.list_threads()] == list("acb")


@pytest.mark.parametrize(
    "write",
    [
        lambda chats: chats.append_message("nope", "user", "x"),
        lambda chats: chats.rename("nope", "x"),
        lambda chats: chats.toggle_pin("nope"),
        lambda chats: chats.set_pinned("nope", True),
        lambda chats: chats.delete("nope"),
    ],
)
def test_a_write_to_an_unknown_thread_names_it(db, write):
    assert db.chats.get_thread("nope") is None
    with pytest.raises(amicus.NotFoundError, match="'nope'"):
        write(db.chats)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda chats: chats.append_message("t", "system", "x"), "role must be"),
        (lambda chats: chats.append_message("t", "user", None), "content"),
        (lambda chats: chats.append_message("t", "user", "x", ""), "message_id"),
        (lambda chats: chats.append_message("t", "user", "x", citations=[{}]), "Citation"),
        (lambda chats: chats.append_message("t", "user", "x", follow_ups="Why?"), "a list"),
        (lambda chats: chats.append_message("t", "user", "é" * limits.MESSAGE_BYTES), "4 MiB"),
        (lambda chats: chats.get_thread("\ud83d"), "thread_id"),
        (lambda chats: chats.create_thread(thread_id="x" * 1001), "1000 characters"),
        (lambda chats: chats.rename("t", " \n"), "blank"),
        (lambda chats: chats.set_pinned("t", "no"), "pinned"),
        (lambda chats: chats.list_threads(limit=-1), "limit"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(chats, call, cause):
    before = chats.revision()
    with pytest.raises(amicus.InvalidInputError, match=cause):
        call(chats)
    assert chats.revision() == before


def test_a_lone_surrogate_is_stored_as_a_replacement_character(chats):
    chats.append_message("t", "user", "hi \ud83d", follow_ups=["\ud83d\ude42"])
    (message,) = chats.list_messages("t")
    assert (message.content, message.follow_ups) == ("hi \ufffd", ("🙂",))


@pytest.mark.parametrize("cell", ["{not json", '{"a": 1}', '[{"chunk_id": 1}]', "[" * 5000])
def test_a_malformed_json_cell_is_logged_and_hides_nothing_else(chats, app, caplog, cell):
    chats.append_message("t", "assistant", "Yes.", "m", [CALVIN], ["Why?"])
    app.execute("UPDATE amicus_messages SET citations_json = ?", (cell,))
    (message,) = chats.list_messages("t")
    assert (message.content, message.citations, message.follow_ups) == ("Yes.", (), ("Why?",))
    assert "citations_json of message 'm'" in caplog.text


def test_bad_rows_are_logged_by_key_and_left_out(chats, app, caplog):
    app.executemany(INSERT, [("good", "2026-01-01"), ("when", "secret"), ("bytes", "2026-01-01")])
    app.execute("UPDATE amicus_messages SET content = CAST(x'78ff' AS TEXT) WHERE rowid = 3")
    chats.append_message("t", "assistant", "y", "new")
    assert ids(chats.list_messages("t")) == ["good", "new"]
    assert ids(chats.search("x")) == [None, "good"]  # The title, which it gave, and itself.
    assert "'when'" in caplog.text and "'bytes'" in caplog.text and "secret" not in caplog.text


def test_a_missing_column_is_named_with_its_table(chats, app):
    app.execute("ALTER TABLE amicus_threads DROP COLUMN chapter_ref")
    with pytest.raises(amicus.FileError, match=r"amicus_threads\.chapter_ref"):
        chats.list_threads()


@pytest.mark.parametrize(
    ("first", "title"),
    [
        ("  What is\r\n\tgrace?\x1b ", "What is grace?"),
        ("a" * 60, "a" * 60),
        ("a" * 61, "a" * 60 + "..."),
        ("a" * 59 + "🇬🇷 and more", "a" * 59 + "🇬🇷..."),
        ("חֶ" * 60, "חֶ" * 60),
    ],
)
def test_the_first_user_message_gives_the_title(chats, first, title):
    chats.append_message("t", "assistant", "Welcome.")
    chats.append_message("t", "user", " ")
    assert chats.get_thread("t").title == "New Chat"
    chats.append_message("t", "user", first)
    chats.append_message("t", "user", "second")
    assert chats.get_thread("t").title == title


def test_an_automatic_title_does_not_outlive_its_question(db, chats):
    chats.append_message("t", "user", "A secret")
    db.sessions.pop("t")
    assert chats.get_thread("t").title == "New Chat"
    db.sessions.append("t", ChatMessage("user", "Another"), ChatMessage("user", "Another"))
    db.sessions.pop("t")
    assert chats.get_thread("t").title == "Another"


def test_the_apps_new_conversation_takes_its_title_from_its_first_question(db, app):
    for key in "ab":
        app.execute(
            "INSERT INTO amicus_threads (thread_id, title) VALUES (?, 'New conversation')", (key,)
        )
    db.chats.append_message("a", "user", "Why?")
    db.sessions.append("b", ChatMessage("user", "Why?"))
    assert [thread.title for thread in db.chats.list_threads()] == ["Why?", "Why?"]


def autosave(db, message):
    with db.sessions.autosaver() as saver:
        saver.save(db.sessions.load("t").with_message(message))


@pytest.mark.parametrize("blank", ["", " \n\u00a0"])
@pytest.mark.parametrize(
    "add",
    [
        lambda db, m: db.chats.append_message("t", m.role, m.content, m.message_id),
        lambda db, m: db.sessions.append("t", m),
        lambda db, m: db.sessions.append(
            "t", ChatMessage.from_openai(m.to_openai(), message_id="m")
        ),
        lambda db, m: db.sessions.save(ChatSession(id="t", messages=[m])),
        autosave,
    ],
)
def test_a_blank_answer_loads_back_and_is_not_in_the_apps_table(db, chats, app, add, blank):
    chats.append_message("t", "user", "Why?")
    for _ in range(2):
        add(db, ChatMessage("assistant", blank, message_id="m"))
    assert [message.content for message in db.sessions.load("t").messages] == ["Why?", blank]
    assert app.execute("SELECT content FROM amicus_messages").fetchall() == [("Why?",)]
    autosave(db, ChatMessage("assistant", "Because.", message_id="m"))
    assert [message.content for message in chats.list_messages("t")] == ["Why?", "Because."]


def test_a_chosen_title_is_never_replaced_even_if_it_is_new_chat(chats, app):
    chats.create_thread("New Chat", "made")
    chats.rename(chats.create_thread(thread_id="renamed").thread_id, "New Chat")
    app.execute("UPDATE amicus_threads SET title = 'From the app' WHERE thread_id = 't'")
    for key, title in {"made": "New Chat", "renamed": "New Chat", "t": "From the app"}.items():
        chats.append_message(key, "user", "A question")
        assert chats.get_thread(key).title == title


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("λόγος", "ΛΌΓΟΣ"),
        ("λο\u0301γος", "ΛΌΓΟΣ"),
        ("God's", "God's word"),
        ("100%", "100%"),
        ("STRASSE", "Straße"),
        ("istanbul", "İSTANBUL"),
        ("_\\", "a_\\b"),
        ("after", "nul\0after"),
    ],
)
def test_search_is_literal_and_ignores_case_in_any_script(chats, text, found):
    chats.rename("t", "Words")
    contents = ["ΛΌΓΟΣ", "God's word", "100%", "1000", "Straße", "İSTANBUL", "a_\\b", "nul\0after"]
    for content in contents:
        chats.append_message("t", "user", content, content)
    assert ids(chats.search(text)) == [found]


def test_a_hit_has_a_snippet_around_its_first_match(chats):
    chats.rename("t", "On grace")
    chats.append_message("t", "user", "groß " * 200 + "sheer\nGRACE, grace" + " more" * 200, "m")
    title, message = chats.search("Grace")
    assert title == amicus.SearchHit("t", "On grace", None, "On grace")
    assert message.snippet == "..." + "groß " * 8 + "sheer GRACE, grace" + " more" * 8 + "..."
    assert (chats.search("grace", limit=1), chats.search("")) == ([title], [])


def test_the_revision_moves_on_any_write_and_on_no_read(chats, app):
    first = chats.revision()
    chats.list_threads()
    assert chats.revision() == first
    assert chats.toggle_pin("t") is True
    second = chats.revision()
    app.execute("UPDATE amicus_threads SET title = 'x'")
    assert len({first, second, chats.revision()}) == 3


def test_reading_an_old_file_leaves_it_as_it_is(old_file):
    before = old_file.read_bytes()
    with amicus.open(old_file) as db:
        assert db.chats.list_threads() == db.chats.list_messages("t") == db.chats.search("x") == []
        assert db.chats.get_thread("t") is db.sessions.load("t") is None
        assert (db.sessions.list(), db.sessions.export_json()) == ([], "[]\n")
    assert old_file.read_bytes() == before
    with amicus.open(old_file) as db:
        assert [db.chats.create_thread()] == db.chats.list_threads()


def test_eight_processes_open_one_new_file_at_once(path):
    script = (
        "import sys, amicus; print(flush=True); sys.stdin.read()\n"
        "with amicus.open(sys.argv[1], create=True) as db:\n"
        "    db.chats.append_message(db.chats.create_thread().thread_id, 'user', 'hi')\n"
        "assert not {'dagster', 'duckdb', 'polars', 'regex', 'rich'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", script, path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen(command, **pipes) for _ in range(8)]
    for process in processes:
        with process.stdout:
            process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert [process.wait(60) for process in processes] == [0] * 8
    with amicus.open(path) as db:
        assert [thread.title for thread in db.chats.list_threads()] == ["hi"] * 8


def test_the_apps_own_file_is_read_written_and_cleared(app_database):
    path = app_database("scholar.db")
    with amicus.open(path) as db, closing(sqlite3.connect(path, isolation_level=None)) as app:
        pinned, latest, *_ = db.chats.list_threads()
        assert (pinned.title, latest.title) == ("Faith and works", "Saved from a quick peek")
        assert db.chats.list_messages(pinned.thread_id)[1].citations == (CALVIN,)
        assert len(db.chats.search("חֶסֶד")) == 15

        summary = "INSERT INTO amicus_thread_summaries (thread_id, summary_text) VALUES (?, 'x')"
        app.execute(summary, (latest.thread_id,))
        session = db.sessions.load(latest.thread_id).with_message(ChatMessage("tool", "result"))
        assert len(db.sessions.save(session).messages) == 7
        assert app.execute("SELECT count(*) FROM amicus_thread_summaries").fetchone() == (1,)

        assert db.chats.clear() == 4
        assert app.execute("SELECT count(*) FROM amicus_thread_summaries").fetchone() == (0,)
        assert app.execute("PRAGMA integrity_check").fetchone() == ("ok",)
