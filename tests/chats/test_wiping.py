import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import amicus
from amicus import ChatMessage, ChatSession
from amicus.sqlite import wiping
from amicus.sqlite.connection import Connection
from amicus.sqlite.fingerprint import has_wal_content
from tests.helpers import User
from tests.other_program import on_disk, other_program
from tests.sqlite.programs import content, killed_after

WITH_THE_BUG, FIXED = (3, 50, 3), (3, 51, 3)


def mark(thread):
    return f"<{thread:03}>"


def write_as_the_app(path, threads, messages, seed=0, longest=900):
    """Interleaved messages, with streamed replies, new titles and deletes, which all move rows."""
    rng = random.Random(seed)

    def text(thread):
        return mark(thread) * (rng.randint(20, longest) // 5)

    with closing(sqlite3.connect(path)) as app, app:
        app.execute("PRAGMA secure_delete = OFF")
        for n in range(threads):
            app.execute("INSERT INTO amicus_threads (thread_id, title) VALUES (?, ?)", (n, mark(n)))
        for key in range(messages):
            n = rng.randrange(threads)
            app.execute(
                "INSERT INTO amicus_messages (message_id, thread_id, role, content)"
                " VALUES (?, ?, 'user', ?)",
                (f"m{key}", n, text(n)),
            )
            change = rng.choice(
                [
                    "UPDATE amicus_messages SET content = ? WHERE rowid ="
                    " (SELECT max(rowid) FROM amicus_messages WHERE thread_id = ?)",
                    "UPDATE amicus_threads SET title = substr(?, 1, 60) WHERE thread_id = ?",
                    "REPLACE INTO amicus_thread_summaries (summary_text, thread_id) VALUES (?, ?)",
                ]
            )
            app.execute(change, (text(n), str(n)))
            if rng.random() < 0.1:
                app.execute("DELETE FROM amicus_messages WHERE rowid = ?", (rng.randint(0, key),))


def left_on_disk(path, threads):
    data = on_disk(path)
    return {n for n in range(threads) if mark(n).encode() in data}


@pytest.fixture
def file(user):
    """Twelve threads, named 0 to 11, that the app wrote."""
    write_as_the_app(user.path, 12, 120)
    return user.path


@pytest.fixture
def version(monkeypatch):
    return lambda version: monkeypatch.setattr(sqlite3, "sqlite_version_info", version)


@settings(max_examples=10)
@given(
    seed=st.integers(0, 2**32),
    messages=st.integers(0, 300),
    longest=st.sampled_from([60, 900, 12_000]),
    doomed=st.sets(st.integers(0, 11), min_size=1, max_size=4),
    journal=st.sampled_from(["WAL", "WAL", "DELETE"]),
)
def test_nothing_of_a_deleted_thread_is_left_and_all_else_stays(
    tmp_path_factory, seed, messages, longest, doomed, journal
):
    user = User(tmp_path_factory.mktemp("wipe") / "user.db")
    user.sql(f"PRAGMA journal_mode = {journal}")
    write_as_the_app(user.path, 12, messages, seed, longest)
    with amicus.open(user.path) as db:
        kept = [session for session in db.sessions.list() if int(session.id) not in doomed]
        for n in doomed:
            db.chats.delete(str(n))
        assert left_on_disk(user.path, 12) == set(range(12)) - doomed
        assert {s.id: s for s in db.sessions.list()} == {s.id: s for s in kept}
        db.chats.clear()
        assert not left_on_disk(user.path, 12)
        assert not db.chats.wipe_pending()
    assert user.sql("PRAGMA journal_mode") == [(journal.lower(),)]


@pytest.mark.parametrize("vacuums", [True, False])
def test_eight_of_twelve_threads_leave_no_text_but_would_without_the_rewrite(
    file, monkeypatch, vacuums
):
    if not vacuums:
        monkeypatch.setattr(Connection, "vacuum", lambda *_: None)
    with amicus.open(file) as db:
        for n in range(8):
            db.chats.delete(str(n))
        assert (left_on_disk(file, 12) == {8, 9, 10, 11}) is vacuums


def test_faith_and_works_leaves_the_apps_own_file(app_database):
    path, key = app_database("scholar.db"), "t-6524d000280cc000"
    with amicus.open(path) as db:
        assert key.encode() in on_disk(path)
        db.chats.delete(key)
        assert key.encode() not in on_disk(path) and b"Faith and works" not in on_disk(path)
        assert db.chats.clear() == 3
        assert b"PRIVATE-CHAT" not in on_disk(path)


@pytest.mark.parametrize(
    "remove", [lambda db: db.sessions.delete("gone"), lambda db: db.chats.clear()]
)
def test_a_removed_session_takes_its_side_tables_with_it(db, path, remove):
    messages = [ChatMessage(role, "SECRET " * 3000) for role in ("system", "user")]
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "SECRET"}}
    messages += [
        ChatMessage.from_openai({"role": "assistant", "content": content, "tool_calls": [call]})
        for content in (None, "SECRET")
    ]
    db.sessions.save(ChatSession(id="gone", model="SECRET", messages=messages))
    assert b"SECRET" in on_disk(path)
    remove(db)
    assert b"SECRET" not in on_disk(path)


def test_clear_leaves_only_the_settings(user, file):
    with amicus.open(file) as db:
        db.usage.increment()
        with other_program(file) as app:
            app("INSERT INTO amicus_usage_monthly VALUES ('2026-01', 1, 1, 1, 1, 1, 1)")
            app("INSERT INTO partner_profile_cache VALUES (1, 'SECRET', '', '{}', '')")
            app("INSERT INTO amicus_pipeline_state VALUES ('settings', '{}')")
            app("INSERT INTO amicus_daily_prompt_cache VALUES (1, '', '', 'SECRET', 'SECRET', '')")
            app("PRAGMA foreign_keys = OFF")
            app("INSERT INTO amicus_thread_summaries VALUES ('orphan', 'SECRET', '', '')")
        assert db.chats.clear() == 12
        assert (db.chats.list_threads(), db.usage.today(), db.usage.monthly()) == ([], 0, [])
        assert b"SECRET" not in on_disk(file) and not left_on_disk(file, 12)
    assert user.sql("SELECT name FROM amicus_pipeline_state") == [("settings",)]


def test_clear_follows_the_foreign_keys_of_a_newer_apps_tables(user, file):
    for name, action in [("drafts", "CASCADE"), ("links", "SET NULL")]:
        user.sql(f"CREATE TABLE {name} (thread_id REFERENCES amicus_threads ON DELETE {action})")
        user.sql(f"INSERT INTO {name} VALUES ('0')")
    with amicus.open(file) as db:
        db.chats.clear()
    assert (user.sql("SELECT * FROM drafts"), user.sql("SELECT * FROM links")) == ([], [(None,)])


def test_after_clear_a_delete_still_takes_its_messages(db):
    db.chats.clear()
    db.chats.append_message(db.chats.create_thread(thread_id="t").thread_id, "user", "old")
    db.chats.delete("t")
    assert db.chats.list_messages(db.chats.create_thread(thread_id="t").thread_id) == []


def test_the_rewrite_keeps_the_apps_rowids_search_index_and_header(user, file):
    user.read("romans", 8, 1, 7, 2, 9).sql("DELETE FROM reading_progress WHERE chapter_num < 3")
    for key, note in [(5, "sheer grace"), (9, "law")]:
        user.insert("user_notes", {"id": key, "verse_ref": "romans 8", "note_text": note})
    user.sql("INSERT INTO notes_fts (notes_fts) VALUES ('rebuild')")
    user.sql("PRAGMA user_version = 26")
    questions = (
        "SELECT rowid, * FROM reading_progress ORDER BY rowid",
        "SELECT rowid, * FROM amicus_messages WHERE thread_id != '0' ORDER BY rowid",
        "SELECT rowid, note_text FROM notes_fts WHERE notes_fts MATCH 'grace'",
        "SELECT * FROM sqlite_sequence ORDER BY name",
        "PRAGMA user_version",
    )
    before = [user.sql(question) for question in questions]
    with amicus.open(file) as db:
        db.chats.delete("0")
    assert all(before) and [user.sql(question) for question in questions] == before
    assert user.sql("PRAGMA integrity_check") == [("ok",)]
    user.sql("INSERT INTO notes_fts (notes_fts) VALUES ('integrity-check')")


def test_on_a_fixed_sqlite_an_idle_app_does_not_hold_up_the_wipe(file, version):
    version(FIXED)
    with amicus.open(file) as db, other_program(file) as app:
        db.chats.delete("0")
        assert not db.chats.wipe_pending() and 0 not in left_on_disk(file, 12)
        assert app("SELECT count(*) FROM amicus_threads") == [[11]]


@pytest.mark.parametrize("sqlite", [WITH_THE_BUG, FIXED])
def test_beside_a_reader_the_wipe_is_pending_and_says_so(file, caplog, version, sqlite):
    version(sqlite)
    with amicus.open(file) as db:
        with other_program(file) as app:
            app("BEGIN")
            app("SELECT count(*) FROM amicus_threads")
            db.chats.delete("0")
            assert db.chats.get_thread("0") is None
            assert db.chats.wipe_pending() and not db.chats.finish_wipe()
            assert "the wipe is pending" in caplog.text and 0 in left_on_disk(file, 12)
        assert db.chats.finish_wipe() and not db.chats.wipe_pending()
        assert 0 not in left_on_disk(file, 12)


def test_a_held_up_wipe_rewrites_once_and_the_apps_own_closing_ends_it(file, version):
    version(WITH_THE_BUG)
    with other_program(file) as app, amicus.open(file) as db:
        db.chats.delete("0")
        rewritten = app("PRAGMA schema_version"), app("PRAGMA data_version")
        assert not db.chats.finish_wipe()
        assert (app("PRAGMA schema_version"), app("PRAGMA data_version")) == rewritten
        db.close()
    assert 0 not in left_on_disk(file, 12)


def test_a_large_file_is_not_rewritten_beside_the_app(file, version, monkeypatch):
    version(FIXED)
    monkeypatch.setattr(wiping, "BYTES_BESIDE_OTHERS", 1000)
    with amicus.open(file, create=True) as db:
        with other_program(file) as app:
            schema = app("PRAGMA schema_version")  # VACUUM moves it.
            db.chats.delete("0")
            assert not db.chats.finish_wipe() and app("PRAGMA schema_version") == schema
        db.chats.delete("1")
        assert not db.chats.wipe_pending() and not {0, 1} & left_on_disk(file, 12)


def test_a_huge_file_is_rewritten_only_when_asked(file, monkeypatch, caplog):
    monkeypatch.setattr(wiping, "BYTES_UNASKED", 1000)
    with amicus.open(file) as db:
        db.chats.delete("0")
        assert db.chats.wipe_pending() and "amicus chats wipe" in caplog.text
        assert db.chats.finish_wipe() and 0 not in left_on_disk(file, 12)


def killed_before_the_wipe(file):
    """The delete has committed, with its record of a pending wipe, and nothing else has run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wiping, "after_delete", lambda _: True)
        with amicus.open(file) as db:
            db.chats.delete("0")
    killed_after(file, "INSERT INTO amicus_usage VALUES ('2026-01-01', 1)")
    assert 0 in left_on_disk(file, 12)


def test_the_next_opening_finishes_a_wipe_that_was_killed(file):
    killed_before_the_wipe(file)
    with amicus.open(file) as db:
        assert not db.chats.wipe_pending() and 0 not in left_on_disk(file, 12)


def test_closing_finishes_a_wipe_that_was_held_up(user, file, monkeypatch):
    monkeypatch.setattr(wiping, "BYTES_BESIDE_OTHERS", 1000)
    with amicus.open(file) as db, other_program(file):
        db.chats.delete("0")
    assert 0 not in left_on_disk(file, 12)
    assert user.sql("SELECT name FROM amicus_pipeline_state") == []


def test_a_read_only_file_opens_with_its_wipe_still_pending(user, file):
    killed_before_the_wipe(file)
    user.sql("PRAGMA wal_checkpoint")
    file.chmod(0o444)
    with amicus.open(file) as db:
        assert db.chats.wipe_pending()
        with pytest.raises(amicus.FileError, match="read-only"):
            db.chats.finish_wipe()


def test_a_large_file_with_a_rollback_journal_is_wiped_and_left_unlocked(user, file, monkeypatch):
    monkeypatch.setattr(wiping, "BYTES_BESIDE_OTHERS", 1000)
    user.sql("PRAGMA journal_mode = DELETE")
    with amicus.open(file) as db, other_program(file) as app:
        db.chats.delete("0")
        assert 0 not in left_on_disk(file, 12)
        app("DELETE FROM amicus_threads")
        assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize(("command", "count"), [(("delete", "0"), 1), (("clear",), 12)])
def test_a_command_says_that_its_wipe_is_pending_and_how_to_finish_it(file, cli, command, count):
    with other_program(file) as app:
        app("BEGIN")
        app("SELECT count(*) FROM amicus_threads")
        outcome = cli("chats", command[0], file, *command[1:], "--yes", "--json")
        assert (outcome.code, outcome.json) == (0, {"deleted": count, "wipe_pending": True})
        assert f"amicus chats wipe {file}" in outcome.err
        refused = cli("chats", "wipe", file, "--json")
        assert refused.code == 1 and "another program has it open" in refused.json["error"]
        assert "another program has it open" in refused.err
    assert cli("chats", "wipe", file, "--json").json == {"wipe_pending": False}
    assert 0 not in left_on_disk(file, 12)


def test_the_wipe_command_removes_what_the_app_deleted(file, cli):
    with other_program(file) as app:
        app("DELETE FROM amicus_threads WHERE thread_id = '0'")
    assert 0 in left_on_disk(file, 12)
    assert "No deleted text is left" in cli("chats", "wipe", file).out
    assert left_on_disk(file, 12) == set(range(1, 12))


@pytest.mark.parametrize("sqlite", [WITH_THE_BUG, FIXED])
def test_opening_closing_and_tidying_write_nothing_beside_the_app(file, version, sqlite):
    version(sqlite)
    killed_before_the_wipe(file)
    with other_program(file):
        before = content(file)
        with amicus.open(file) as db:
            assert db.chats.wipe_pending()
        with Connection(file) as connection:
            assert not wiping.tidy(connection)
        assert content(file) == before
    with Connection(file) as connection:
        assert wiping.tidy(connection) and not wiping.is_pending(connection)
        assert not has_wal_content(str(file)) and 0 not in left_on_disk(file, 12)


@pytest.mark.parametrize("sqlite", [WITH_THE_BUG, FIXED])
def test_tidying_empties_a_leftover_wal_once_no_program_has_it_open(file, version, sqlite):
    version(sqlite)
    note = "INSERT INTO amicus_usage VALUES ('SECRET', 1)"
    killed_after(file, note, "PRAGMA secure_delete = ON", "DELETE FROM amicus_usage")
    with Connection(file) as connection:
        with other_program(file):
            assert not wiping.tidy(connection) and b"SECRET" in on_disk(file)
        assert wiping.tidy(connection) and b"SECRET" not in on_disk(file)


def test_tidying_a_tidy_file_changes_nothing(file):
    before = content(file), file.stat().st_mtime_ns
    with Connection(file) as connection:
        assert wiping.tidy(connection)
    assert (content(file), file.stat().st_mtime_ns) == before


def test_tidying_logs_what_keeps_it_from_a_wipe(file, monkeypatch, caplog):
    killed_before_the_wipe(file)
    monkeypatch.setattr(wiping, "BYTES_UNASKED", 1000)
    with Connection(file) as connection:
        assert not wiping.tidy(connection)
    assert "amicus chats wipe" in caplog.text


def test_a_delete_during_a_wipe_gets_a_wipe_of_its_own(file, monkeypatch):
    vacuum = Connection.vacuum

    def then_another_delete(connection, timeout):
        vacuum(connection, timeout)
        with Connection(file) as other, other.write() as con:
            con.execute("DELETE FROM amicus_threads WHERE thread_id = '1'")
            wiping.require(con)

    with amicus.open(file) as db:
        with monkeypatch.context() as patch:
            patch.setattr(Connection, "vacuum", then_another_delete)
            db.chats.delete("0")
        assert db.chats.wipe_pending()
        assert db.chats.finish_wipe() and not {0, 1} & left_on_disk(file, 12)


def test_threads_that_delete_at_once_all_finish_their_wipes(file, caplog):
    with amicus.open(file) as db, ThreadPoolExecutor(6) as pool:
        list(pool.map(db.chats.delete, map(str, range(12))))
        assert not left_on_disk(file, 12) and not caplog.text


def test_a_rewrite_that_fails_leaves_the_delete_and_names_the_cause(file, caplog):
    with closing(sqlite3.connect(file)) as app:
        app.create_collation("newer_app", lambda a, b: 0)
        app.execute("CREATE TABLE later (name TEXT COLLATE newer_app UNIQUE)")
    with amicus.open(file) as db:
        db.chats.delete("0")
        assert db.chats.get_thread("0") is None and db.chats.wipe_pending()
        assert "newer_app" in caplog.text
        with pytest.raises(amicus.FileError, match="newer_app"):
            db.chats.finish_wipe()
