"""`append`, `pop` and `load(last=N)`, which work on the end of a thread."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import amicus
from amicus import ChatMessage, ChatSession

NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)
ROLES = {"s": "system", "u": "user", "a": "assistant", "t": "tool"}


def messages(*keys, **fields):
    """A key's first letter gives the role."""
    return [ChatMessage(ROLES[key[0]], key, message_id=key, **fields) for key in keys]


def keys(session):
    return [message.message_id for message in session.messages]


def test_append_starts_a_session_and_returns_what_it_stored(db):
    assert db.sessions.append("s") == ()
    assert db.sessions.load("s") is None
    stored = db.sessions.append("s", *messages("s1", "u1")) + db.sessions.append(
        "s", *messages("t1")
    )
    session = db.sessions.load("s")
    assert (session.messages, session.title) == (stored, "u1")


def test_append_goes_after_everything_whatever_its_date(db):
    db.sessions.append("s", *messages("u1", "t1"))
    db.chats.append_message("s", "user", "theirs", "u2")
    db.sessions.append("s", *messages("t2", "a1", created_at=NEW_YEAR.replace(year=2001)))
    assert keys(db.sessions.load("s")) == ["u1", "t1", "u2", "t2", "a1"]


def test_repeating_an_append_is_harmless_and_a_taken_id_fails_all_of_it(db):
    first = db.sessions.append("s", *messages("u1", "t1"))
    db.sessions.append("s", *messages("a1", "u2", "a2"))
    assert db.sessions.append("s", *messages("u1", "t1")) == first
    with pytest.raises(amicus.ConflictError, match="'t1'"):
        db.sessions.append("s", *messages("u3"), ChatMessage("tool", "other", message_id="t1"))
    db.sessions.append("other", *messages("u9"))
    with pytest.raises(amicus.ConflictError, match="'u9'"):
        db.sessions.append("s", *messages("u3", "u9"))
    assert keys(db.sessions.load("s")) == ["u1", "t1", "a1", "u2", "a2"]


def test_pop_takes_the_last_message_of_any_role_and_the_threads_time_follows(db):
    assert db.sessions.pop("s") is None
    stored = db.sessions.append("s", *messages("s1", "u1", created_at=NEW_YEAR))
    stored += db.sessions.append("s", *messages("a1", "t1"))
    assert (db.sessions.pop("s"), db.sessions.pop("s")) == (stored[3], stored[2])
    assert db.chats.get_thread("s").last_message_at == NEW_YEAR
    assert [db.sessions.pop("s") for _ in range(3)] == [stored[1], stored[0], None]


def test_writers_on_their_own_connections_lose_and_double_nothing(db, path):
    def work(name):
        popped = []
        with amicus.open(path) as own:
            for turn in range(15):
                own.sessions.append("s", *messages(f"u{name}{turn}", f"t{name}{turn}"))
                popped.append(own.sessions.pop("s").message_id)
        return popped

    with ThreadPoolExecutor(4) as pool:
        popped = [key for batch in pool.map(work, "wxyz") for key in batch]
    appended = [f"{role}{name}{turn}" for role in "ut" for name in "wxyz" for turn in range(15)]
    assert sorted(popped + keys(db.sessions.load("s"))) == sorted(appended)


def test_append_and_pop_come_after_a_waiting_autosave(db):
    with db.sessions.autosaver(3600) as saver:
        saver.save(ChatSession(id="s", messages=messages("u1")))
        db.sessions.append("s", *messages("a1"))
        saver.save(ChatSession(id="s", messages=messages("u1", "a1", "u2")))
        assert db.sessions.pop("s").message_id == "u2"
    assert keys(db.sessions.load("s")) == ["u1", "a1"]


@pytest.mark.parametrize(
    ("last", "given", "expected"),
    [
        (2, [], ["u1", "t1", "a9"]),
        (2, ["t2", "a1"], ["u1", "t1", "t2", "a1", "a9"]),
        (2, ["a1", "u2"], ["u1", "t1", "a1", "a9", "u2"]),
        (0, ["u2"], ["u1", "t1", "a1", "t2", "a9", "u2"]),
        (9, [], ["a9"]),
    ],
)
def test_replacing_a_part_removes_only_what_was_loaded(db, last, given, expected):
    db.sessions.append("s", *messages("u1", "t1", "a1", "t2"))
    part = db.sessions.load("s", last=last)
    db.sessions.append("s", *messages("a9"))
    assert keys(db.sessions.save(replace(part, messages=messages(*given)), True)) == expected


@pytest.mark.parametrize("last", [-1, "2", 1.5])
def test_last_must_be_a_count(db, last):
    with pytest.raises(amicus.InvalidInputError, match="last"):
        db.sessions.load("s", last=last)


SPELLINGS = ["%F %T", "%F %T", "%F %T.250", "%F %T.750", "%FT%TZ", "no time"]


@settings(max_examples=30)
@given(
    rows=st.lists(
        st.tuples(st.sampled_from("uuatt"), st.integers(0, 1), st.sampled_from([*SPELLINGS, None])),
        max_size=8,
    )
)
def test_the_last_messages_are_the_end_of_the_whole_whatever_the_app_did(db, app, rows):
    """The app spells each of its rows' times in some way, or deletes the row."""
    app.execute("DELETE FROM amicus_threads")
    moment, timed = NEW_YEAR, []
    for number, (role, seconds, spelling) in enumerate(rows):
        moment += timedelta(seconds=seconds)
        timed.append((*messages(f"{role}{number}", created_at=moment), spelling))
    db.sessions.save(ChatSession(id="s", messages=[message for message, _ in timed]))
    for message, spelling in timed:
        if spelling is None:
            app.execute("DELETE FROM amicus_messages WHERE message_id = ?", (message.message_id,))
        else:
            update = "UPDATE amicus_messages SET created_at = ? WHERE message_id = ?"
            app.execute(update, (message.created_at.strftime(spelling), message.message_id))

    whole = db.sessions.load("s").messages
    for last in range(1, len(rows) + 2):
        assert db.sessions.load("s", last=last).messages == whole[-last:]
    added = db.sessions.append("s", *messages("t99", "a99"))
    assert db.sessions.load("s").messages == whole + added
    assert [db.sessions.pop("s") for _ in whole + added] == [*reversed(whole + added)]


@pytest.mark.parametrize("seconds_apart", [0, 1])
def test_the_end_of_a_long_thread_takes_no_more_work_than_that_of_a_short_one(db, seconds_apart):
    def steps(name, turns):
        history = []
        for turn in range(turns):
            moment = NEW_YEAR + timedelta(seconds=turn * seconds_apart)
            history += messages(*(f"{role}{name}{turn}" for role in "uta"), created_at=moment)
        db.sessions.append(name, *history)
        counted = []
        with db._connection.read() as con:
            con.set_progress_handler(lambda: counted.append(1), 1)
        assert len(db.sessions.load(name, last=10).messages) == 10
        db.sessions.append(name, *messages(f"u{name}", f"t{name}"))
        with db._connection.read() as con:
            con.set_progress_handler(None, 0)
        return len(counted)

    short, long = steps("short", 10), steps("long", 500)
    assert 0 < long < 1.5 * short
