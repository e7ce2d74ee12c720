import queue
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

import amicus
from amicus import ChatMessage, ChatSession

NEVER = 3600


def saying(content):
    return ChatSession(id="s", messages=[ChatMessage("assistant", content, message_id="m")])


def stored(db):
    return [message.content for message in db.chats.list_messages("s")]


def eventually(condition, meanwhile=lambda: None):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        meanwhile()
        time.sleep(0.005)


def test_changes_wait_until_a_flush(db):
    saver = db.sessions.autosaver(NEVER)
    saver.save(saying("a"))
    saver.save(saying("ab"))
    assert stored(db) == []
    saver.flush()
    assert stored(db) == ["ab"]


def test_a_change_is_saved_after_the_delay(db):
    saver = db.sessions.autosaver(0.01)
    for content in ("a", "ab"):
        saver.save(saying(content))
        eventually(lambda content=content: stored(db) == [content])


def test_an_endless_stream_of_changes_is_saved_on_the_way(db):
    saver = db.sessions.autosaver(1.5)
    eventually(lambda: stored(db) == ["a"], meanwhile=lambda: saver.save(saying("a")))


def test_closing_the_database_saves_what_waits(db, path):
    with amicus.open(path) as own:
        saver = own.sessions.autosaver()
        saver.save(saying("a"))
        time.sleep(0.01)
    assert stored(db) == ["a"]
    with pytest.raises(amicus.AmicusError, match="closed"):
        saver.save(saying("b"))


def test_the_end_of_the_program_saves_what_waits(db, path):
    script = (
        f"import amicus; saver = amicus.open({str(path)!r}).sessions.autosaver({NEVER})\n"
        "saver.save(amicus.ChatSession(id='s', messages=[amicus.ChatMessage('user', 'a')]))"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
    assert stored(db) == ["a"]


@pytest.mark.parametrize(
    ("was_saved", "delete"),
    [
        (True, lambda db, app: db.sessions.delete("s")),
        (False, lambda db, app: db.chats.delete("s")),
        (False, lambda db, app: db.chats.clear()),
        (True, lambda db, app: app.execute("DELETE FROM amicus_threads")),
    ],
)
def test_a_deleted_thread_stays_deleted(db, app, caplog, was_saved, delete):
    if was_saved:
        db.sessions.save(saying("a"))
    with db.sessions.autosaver(NEVER) as saver:
        saver.save(saying("ab"))
        delete(db, app)
        saver.flush()
        saver.save(saying("abc"))
    assert db.sessions.load("s") is None
    assert "'s' was deleted" in caplog.text


def test_a_failure_on_a_locked_file_is_reported_and_nothing_is_lost(app, path, caplog):
    failures = queue.Queue()
    with amicus.open(path, timeout=0.02) as db:
        saver = db.sessions.autosaver(0.01, on_error=lambda *failure: failures.put(failure))
        app.execute("BEGIN IMMEDIATE")
        saver.save(saying("a"))
        session_id, error = failures.get(timeout=30)
        assert (session_id, type(error)) == ("s", amicus.LockedError)
        assert "locked" in caplog.text
        with pytest.raises(amicus.LockedError):
            saver.flush()
        app.execute("ROLLBACK")
        saver.flush()
        assert stored(db) == ["a"]


def test_a_locked_file_is_tried_again_unasked(app, path):
    failures = queue.Queue()
    with amicus.open(path, timeout=0.02) as db:
        app.execute("BEGIN IMMEDIATE")
        db.sessions.autosaver(0, lambda *failure: failures.put(failure)).save(saying("a"))
        failures.get(timeout=30)
        app.execute("ROLLBACK")
        eventually(lambda: stored(db) == ["a"])


def test_a_refusal_in_the_background_is_raised_on_close_and_stops_no_other_session(db, caplog):
    db.sessions.save(ChatSession(id="owner", messages=saying("taken").messages))
    saver = db.sessions.autosaver(0)
    saver.save(saying("a"))
    saver.save(ChatSession(id="fine"))
    eventually(lambda: "failed" in caplog.text and db.sessions.load("fine"))
    with pytest.raises(amicus.ConflictError):
        saver.close()


def test_a_waiting_version_never_overwrites_a_later_direct_save(db):
    with db.sessions.autosaver(NEVER) as saver:
        saver.save(saying("a"))
        db.sessions.save(saying("all of it"))
    assert stored(db) == ["all of it"]


def test_threads_that_share_a_saver_lose_nothing(db):
    def stream(name):
        for length in range(1, 41):
            reply = ChatMessage("assistant", name * length, message_id=name)
            saver.save(ChatSession(id="s", messages=[reply]))
            if length % 7 == 0:
                saver.flush()

    with db.sessions.autosaver(0) as saver, ThreadPoolExecutor(4) as pool:
        list(pool.map(stream, "abcd"))
    assert sorted(stored(db)) == [name * 40 for name in "abcd"]


@pytest.mark.parametrize(("journal", "lock"), [("WAL", "IMMEDIATE"), ("DELETE", "EXCLUSIVE")])
def test_the_caller_never_waits_for_another_programs_lock(old_file, journal, lock):
    with closing(sqlite3.connect(old_file, isolation_level=None)) as other:
        other.execute(f"PRAGMA journal_mode = {journal}")
        with amicus.open(old_file, timeout=NEVER) as db, ThreadPoolExecutor(1) as pool:
            saver = db.sessions.autosaver(0)
            other.execute(f"BEGIN {lock}")
            try:
                for content in ("a", "ab", "abc"):
                    pool.submit(saver.save, saying(content)).result(timeout=30)
                    pool.submit(saver.save, ChatSession()).result(timeout=30)
                    time.sleep(0.02)  # Lets the saver start to wait.
                if journal == "WAL":
                    assert pool.submit(stored, db).result(timeout=30) == []
            finally:
                other.rollback()
            saver.flush()
            assert stored(db) == ["abc"]


def long_session(length):
    roles = ("user", "tool", "assistant")
    messages = [ChatMessage(roles[n % 3], "a", message_id=f"{length}-{n}") for n in range(length)]
    return ChatSession(id=str(length), messages=messages)


def test_a_token_takes_no_more_calls_in_a_long_session_than_in_a_short_one(db):
    def calls(session):
        reply, counted = ChatMessage("assistant", "Peace"), []
        session = session.with_message(reply)
        saver.save(session)
        saver.flush()
        sys.setprofile(lambda *event: counted.append(1))
        try:
            saver.save(session.with_message(replace(reply, content="Peace be with you")))
            saver.flush()
        finally:
            sys.setprofile(None)
        assert db.chats.list_messages(session.id)[-1].content == "Peace be with you"
        return len(counted)

    with db.sessions.autosaver(NEVER) as saver:
        assert 0 < calls(long_session(600)) < 1.2 * calls(long_session(21))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (ChatMessage("user", None), "message 7: content"),
        (ChatMessage("user", "a", message_id="6-0"), "message 7: an earlier message has its id"),
    ],
)
def test_a_bad_message_in_a_later_version_is_refused_at_once(db, message, cause):
    session = long_session(6)
    with db.sessions.autosaver(NEVER) as saver:
        saver.save(session)
        with pytest.raises(amicus.InvalidInputError, match=cause):
            saver.save(replace(session, messages=[*session.messages, message]))
    assert len(db.sessions.load("6").messages) == 6


def test_an_autosave_restores_what_a_direct_save_changed_in_between(db):
    session = long_session(9)
    with db.sessions.autosaver(NEVER) as saver:
        saver.save(session)
        db.sessions.save(session.with_message(replace(session.messages[0], content="edited")))
        saver.save(session)
    assert db.sessions.load("9").messages[0].content == "a"
