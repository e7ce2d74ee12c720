from dataclasses import replace
from datetime import UTC, datetime

import pytest

import amicus
from amicus import ChatMessage, ChatSession

NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)
ROLES = {"s": "system", "u": "user", "a": "assistant", "t": "tool"}


def session_of(*keys, **fields):
    """Session `s`, with a message for each key. A key's first letter gives the role."""
    messages = [ChatMessage(ROLES[key[0]], key, message_id=key) for key in keys]
    return ChatSession(id="s", messages=messages, **fields)


def contents(session):
    return [message.content for message in session.messages]


def test_other_roles_round_trip_in_order_and_the_app_never_sees_them(db, app):
    keys = ["s2", "s1", "u1", "t2", "t1", "a1", "t3"]
    saved = db.sessions.save(session_of(*keys, model="m", provider="p"))
    assert saved == db.sessions.load("s")
    assert (contents(saved), saved.title, saved.model, saved.provider) == (keys, "u1", "m", "p")
    assert app.execute("SELECT content FROM amicus_messages").fetchall() == [("u1",), ("a1",)]
    assert [(t.model, t.provider) for t in db.chats.list_threads()] == [("m", "p")]


def test_a_streaming_reply_is_updated_and_no_other_row_is_written(db, app):
    first = db.sessions.save(session_of("s1", "u1", "a1", created_at=NEW_YEAR, updated_at=NEW_YEAR))
    app.execute("CREATE TABLE written (name)")
    for table in ("amicus_threads", "amicus_messages", "amicus_pipeline_messages"):
        for event in ("INSERT", "UPDATE", "DELETE"):
            app.execute(
                f"CREATE TRIGGER {table}_{event} AFTER {event} ON {table}"
                f" BEGIN INSERT INTO written VALUES ('{event} {table}'); END"
            )
    second = db.sessions.save(first.with_message(replace(first.messages[2], content="a1 and on")))
    assert contents(second) == ["s1", "u1", "a1 and on"]
    assert second.created_at == second.messages[2].created_at == NEW_YEAR < second.updated_at
    assert app.execute("SELECT name FROM written").fetchall() == [("UPDATE amicus_messages",)]


@pytest.mark.parametrize("replacing", [False, True])
def test_saving_the_same_session_again_writes_nothing(db, replacing):
    session = session_of("s1", "u1", title="T", model="m", chapter_ref="romans:9")
    saved = db.sessions.save(session)
    before = db.chats.revision()
    assert db.sessions.save(session, replacing) == db.sessions.save(saved, replacing) == saved
    assert db.chats.revision() == before


def test_only_replace_removes_what_someone_else_appended(db):
    db.sessions.save(session_of("s1", "u1"))
    db.chats.append_message("s", "user", "theirs")
    assert contents(db.sessions.save(session_of("u1", "a1"))) == ["s1", "u1", "theirs", "a1"]
    assert contents(db.sessions.save(session_of("a1", "u1"), replace=True)) == ["a1", "u1"]


def test_a_message_put_in_the_middle_stays_there(db):
    db.sessions.save(session_of("u1", "a2", updated_at=NEW_YEAR))
    keys = ["s1", "u1", "a1", "t1", "a2"]
    saved = db.sessions.save(session_of(*keys))
    assert contents(saved) == keys
    assert saved.messages[-1].created_at == NEW_YEAR


def test_a_side_message_outlives_the_message_that_it_followed(db, app):
    db.sessions.save(session_of("u1", "t1", "t2", "a1", "t3", "a2"))
    app.execute("DELETE FROM amicus_messages WHERE message_id = 'a1'")
    assert contents(db.sessions.load("s")) == ["u1", "t1", "t2", "t3", "a2"]


def test_saving_changes_the_title_but_never_undoes_a_rename(db):
    built = session_of("u1", title="Built")
    loaded = db.sessions.save(built)
    db.chats.rename("s", "Chosen")
    assert db.sessions.save(built).title == db.sessions.save(loaded).title == "Chosen"
    assert db.sessions.save(replace(db.sessions.load("s"), title="Built")).title == "Built"


def test_a_loaded_untitled_session_still_takes_its_first_question(db):
    empty = db.sessions.save(session_of())
    assert db.sessions.save(empty.with_message(ChatMessage("user", "Why?"))).title == "Why?"


def test_an_update_keeps_a_json_cell_that_we_could_not_read(db, app):
    db.sessions.save(session_of("a1"))
    app.execute("UPDATE amicus_messages SET citations_json = '{odd'")
    db.sessions.save(session_of().with_message(ChatMessage("assistant", "new", message_id="a1")))
    row = app.execute("SELECT content, citations_json FROM amicus_messages").fetchone()
    assert row == ("new", "{odd")


def test_sessions_list_by_latest_update_whatever_is_pinned(db):
    for day, key in enumerate("abc", start=1):
        db.sessions.save(ChatSession(id=key, updated_at=NEW_YEAR.replace(year=2020, day=day)))
    db.chats.set_pinned("b", True)
    db.sessions.save(ChatSession(id="a", model="newer"))
    assert [session.id for session in db.sessions.list()] == list("acb")
    db.sessions.delete("c")
    assert [session.id for session in db.sessions.list(limit=1, offset=1)] == ["b"]


def test_a_taken_message_id_fails_the_whole_save(db):
    db.sessions.save(session_of("s1", "u1"))
    with pytest.raises(amicus.ConflictError, match="'u1'"):
        db.sessions.save(replace(session_of("u0", "u1"), id="other"))
    assert db.sessions.load("other") is None
    with pytest.raises(amicus.ConflictError, match="'s1'"):
        db.chats.append_message("s", "user", "x", "s1")


@pytest.mark.parametrize(
    ("session", "cause"),
    [
        ({"id": "s"}, "a ChatSession, not dict"),
        (session_of("u1", "u1"), "message 2: an earlier message has its id"),
        (ChatSession(messages=[{"role": "user"}]), "a ChatMessage, not dict"),
        (ChatSession(messages=[ChatMessage("user", None)]), "message 1: content"),
        (ChatSession(created_at=1767225600), "created_at must be a datetime"),
    ],
)
def test_a_bad_session_is_refused_with_its_cause(db, session, cause):
    with pytest.raises(amicus.InvalidInputError, match=cause):
        db.sessions.save(session)
