import json
import random
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import amicus
from amicus import ChatMessage, ChatSession, Citation, ImportReport, limits

NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)
MS = 1767225600000
FIXTURES = Path(__file__).parents[1] / "fixtures"


def record(key, *messages, **fields):
    said = [m if isinstance(m, dict) else {"role": "user", "content": m} for m in messages]
    return {"id": key, "title": key, "createdAt": MS, "messages": said, **fields}


def contents(db, key):
    return [message.content for message in db.sessions.load(key).messages]


def test_dates_model_and_provider_are_kept_and_no_query_is_counted(db, app, take):
    reply = {"role": "Assistant", "content": "hi \ud83d", "id": 7, "timestamp": MS + 1123}
    report = take(record("s", "q", reply, updatedAt=MS + 60_000, model="m", provider="p"))
    assert report == ImportReport(1, 0, 0, 2, ())
    session = db.sessions.load("s")
    assert (session.created_at, session.model, session.provider) == (NEW_YEAR, "m", "p")
    assert session.updated_at == NEW_YEAR + timedelta(minutes=1)
    assert db.chats.get_thread("s").last_message_at == session.updated_at
    assert app.execute("SELECT role, content, created_at FROM amicus_messages").fetchall() == [
        ("user", "q", "2026-01-01 00:00:00"),
        ("assistant", "hi \ufffd", "2026-01-01 00:00:01.123"),
    ]
    assert app.execute("SELECT count(*) FROM amicus_usage").fetchone() == (0,)


@pytest.mark.parametrize(
    "time",
    [
        *(1767225600, MS, float(MS), str(MS), "2026-01-01T02:00:00+02:00", "2026-01-01 00:00"),
        *(20260101, "20260101", "20260101000000", 20260101000000, 202601010000),
    ],
)
def test_every_spelling_of_a_time_is_the_same_instant(db, take, time):
    take(record("s", createdAt=time))
    assert db.sessions.load("s").created_at == NEW_YEAR


TWO = [record("a", "λόγος\u2028two"), record("b", "x")]
LINES = [json.dumps(each, ensure_ascii=False) for each in TWO]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(TWO),
        "\ufeff" + json.dumps(TWO, indent=2).replace("\n", "\r\n"),
        "\n".join(LINES),
        "\ufeff" + "\r\n\r\n".join(LINES) + "\r\n",
    ],
)
def test_arrays_and_json_lines_read_alike_however_they_were_saved(db, take, text):
    assert take(text.encode()) == ImportReport(2, 0, 0, 2, ())
    assert contents(db, "a") == ["λόγος\u2028two"]


def test_importing_again_adds_only_what_is_new(db, take):
    take(record("s", "first", "ok", "ok"))
    db.chats.rename("s", "Mine")
    db.chats.append_message("s", "user", "local")
    before = db.chats.revision()
    assert take(record("s", "first", "ok", "ok")) == ImportReport(0, 0, 1, 0, ())
    assert db.chats.revision() == before
    later = {"role": "user", "content": "later", "createdAt": MS + 5000}
    assert take(record("s", "ok", "ok", later)) == ImportReport(0, 1, 0, 1, ())
    assert contents(db, "s") == ["first", "ok", "ok", "later", "local"]
    assert db.chats.list_messages("s")[3].created_at == NEW_YEAR + timedelta(seconds=5)
    assert db.chats.get_thread("s").title == "Mine"


def test_shared_and_repeated_message_ids_get_stable_ones(db, take):
    sessions = [
        record(key, *({"id": "1", "role": "user", "content": key + n} for n in "12"))
        for key in "ab"
    ]
    assert take(sessions).messages_added == 4
    assert db.chats.list_messages("a")[0].message_id == "1"
    db.chats.delete("a")
    assert take(sessions[1]).messages_added == 0
    assert contents(db, "b") == ["b1", "b2"]


def test_a_role_that_the_app_would_hide_by_surprise_is_kept_with_a_warning(db, take, caplog):
    take([record(role, {"role": role, "content": "x"}) for role in ("system", "human")])
    assert contents(db, "human") == ["x"]
    assert "'human'" in caplog.text and "'system'" not in caplog.text


def test_the_order_of_the_list_wins_over_dates(db, take):
    take(record("s", *({"role": "user", "content": n, "createdAt": MS - int(n)} for n in "09")))
    assert [(m.content, m.created_at) for m in db.chats.list_messages("s")] == [
        ("0", NEW_YEAR),
        ("9", NEW_YEAR),
    ]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (None, "a session is missing or null"),
        ({"messages": []}, "id is missing"),
        ({"id": "x"}, "session 'x': messages is missing"),
        (record("x", "fine", {"role": "user", "content": ["SECRET"]}), "message 2: content"),
        (record("x", {"content": "SECRET"}), "message 1: role"),
        (record("x", createdAt="SECRET"), "createdAt is not a time"),
        (record("x", createdAt=float("nan")), "createdAt is not a time"),
        (record("x", updatedAt=1e30), "updatedAt 1e+30 is not a time"),
        (record("x", createdAt=20261301), "createdAt 20261301 is not a time"),
        (record("x", createdAt=46023), "createdAt 46023 is not a time"),
        (record("x", createdAt="01/02/2026"), "createdAt '01/02/2026' is not a time"),
        (record("x", {"role": "user", "text": "SECRET"}), "message 1: content is missing"),
        (record("x", pinned="SECRET"), "pinned"),
        (record("x", extra=json.loads("[" * 64 + "]" * 64)), "limit of 64 levels"),
    ],
)
def test_a_bad_record_is_named_and_skipped(db, take, bad, cause):
    (problem,) = take([record("a"), bad, record("b")]).skipped
    assert problem.startswith("record 2: ") and cause in problem and "SECRET" not in problem
    assert {session.id for session in db.sessions.list()} == {"a", "b"}


def test_a_broken_line_is_named_and_skipped(take):
    report = take("\n".join([LINES[0][:30], LINES[1]]).encode())
    assert report.created == 1
    assert report.skipped[0].startswith("line 1: not valid JSON")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "empty"),
        (json.dumps(TWO, indent=2).encode()[:-20], "not valid JSON at line"),
        (json.dumps(TWO).encode("utf-16"), "save it as UTF-8"),
        (b"[" * 100_000, "limit of 64 levels"),
        (b"[" + b"1" * 5000 + b"]", "too many digits"),
    ],
    ids=["empty", "truncated", "utf-16", "deep", "digits"],
)
def test_an_unreadable_file_is_refused_with_its_cause(take, data, cause):
    with pytest.raises(amicus.InvalidInputError, match=cause):
        take(data)


def test_a_file_past_the_size_limit_is_refused(db, tmp_path):
    with (tmp_path / "big.json").open("wb") as file:
        file.truncate(limits.IMPORT_BYTES + 1)
    with pytest.raises(amicus.LimitError, match="256 MiB"):
        db.sessions.import_file(tmp_path / "big.json")


def everything(db):
    return [(thread, db.sessions.load(thread.thread_id)) for thread in db.chats.list_threads()]


def test_the_json_export_imports_back_with_nothing_lost(db, take, tmp_path):
    sources = [Citation("c", "panel", "Calvin", "calvin"), Citation("d", "word", "חֶסֶד")]
    messages = [
        ChatMessage("system", "Be kind.\x1b\r\n", follow_ups=["?"]),
        ChatMessage("assistant", "Yes.", citations=sources, follow_ups=["Why?"]),
    ]
    with amicus.open(tmp_path / "source.db", create=True) as source:
        source.sessions.save(ChatSession(id="s", title="T", messages=messages, model="m"))
        source.sessions.save(ChatSession(created_at=datetime(1971, 1, 1, tzinfo=UTC)))
        source.chats.set_pinned("s", True)
        source.chats.create_thread("New Chat", "chosen", "romans/9")
        source.chats.create_thread(thread_id="untitled")
        take(source.sessions.export_json().encode())
        assert everything(db) == everything(source)
    for key, title in {"chosen": "New Chat", "untitled": "Why?"}.items():
        db.chats.append_message(key, "user", "Why?")
        assert db.chats.get_thread(key).title == title


def test_the_apps_own_file_exports_and_imports_back(db, take, app_database):
    with amicus.open(app_database("scholar.db")) as source:
        assert take(source.sessions.export_json().encode()) == ImportReport(4, 0, 0, 30, ())
        assert everything(db) == everything(source)


@pytest.mark.parametrize("name", ["export-3.json", "export-4.json"])
def test_each_releases_export_imports_whole(db, name):
    report = db.sessions.import_file(FIXTURES / name)
    assert (report.format, report.skipped, report.left_out) == ("Amicus", (), ())
    assert db.sessions.export_json() == (FIXTURES / name).read_text()
    assert [m.role for m in db.sessions.load("election").messages] == [
        *("system", "user", "tool", "assistant")
    ]
    assert db.sessions.import_file(FIXTURES / name).unchanged == report.created


def test_the_export_carries_whole_messages(db):
    db.sessions.import_file(FIXTURES / "export-4.json")
    written = next(s for s in json.loads(db.sessions.export_json()) if s["id"] == "tools")
    items = db.sessions.load("tools").to_openai()
    assert items == [message["openai"] for message in written["messages"]]
    assert items[2]["content"] is None and items[2]["tool_calls"][0]["id"] == "call_1"
    seen = [message.content for message in db.chats.list_messages("tools")]
    assert seen == ["Which verse is this?", "Ruth 1:16."]


def test_a_session_may_hold_api_messages_and_gets_no_blank_bubble(db, take):
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "c"}]}
    result = {"role": "tool", "tool_call_id": "c", "content": "7"}
    plain = {"role": "assistant", "content": "", "isStreaming": True}
    take(record("s", "q", call | {"id": "m", "createdAt": MS}, result, plain))
    assert db.sessions.load("s").to_openai()[1:] == [
        *(call, result, {"role": "assistant", "content": ""})
    ]
    assert [message.content for message in db.chats.list_messages("s")] == ["q"]


def test_snake_case_and_a_wrapper_are_read(db, take):
    message = {"role": "user", "content": "q", "created_at": MS + 1000, "follow_ups": ["?"]}
    session = {"id": "s", "created_at": MS, "chapter_ref": "ruth:1", "messages": [message]}
    assert take({"version": 2, "sessions": [session]}).created == 1
    loaded = db.sessions.load("s")
    assert (loaded.created_at, loaded.chapter_ref) == (NEW_YEAR, "ruth/1")
    assert loaded.messages[0].created_at == NEW_YEAR + timedelta(seconds=1)
    assert loaded.messages[0].follow_ups == ("?",)


def test_a_date_in_the_future_does_not_pass_to_later_messages(db, take):
    late = {"role": "assistant", "content": "late", "createdAt": "2236-01-01"}
    file = record("s", "q", late, updatedAt="2236-01-01")
    assert take(file).left_out == ("2 dates in the future",)
    appended = db.chats.append_message("s", "user", "now")
    assert abs(appended.created_at - datetime.now(UTC)) < timedelta(minutes=1)
    assert take(file).unchanged == 1
    assert [message.content for message in db.chats.list_messages("s")] == ["q", "late", "now"]


def dialogue(key, *texts, ids=True, **fields):
    messages = [
        {"role": ("assistant", "user")[n % 2], "content": text, **({"id": n} if ids else {})}
        for n, text in enumerate(texts, 1)
    ]
    return {"id": key, "messages": messages, **fields}


def conversations(db):
    return sorted([m.content for m in session.messages] for session in db.sessions.list())


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize("key", [1, None])
@pytest.mark.parametrize("opening", ["Hello", "Who was Ruth?"])
def test_conversations_that_share_an_id_are_all_kept_once(db, take, ids, key, opening):
    texts = [["Hello", "Peace"], [opening, "A Moabite"], [opening, "A widow"]]
    files = [dialogue(key, *each, ids=ids) for each in texts]
    assert [take(file).created for file in files] == [1, 1, 1]
    assert [take(file).unchanged for file in files] == [1, 1, 1]
    assert conversations(db) == sorted(texts)
    db.chats.delete(next(s.id for s in db.sessions.list() if s.messages[1].content == "Peace"))
    assert take(dialogue(key, *texts[1], "And?", ids=ids)) == ImportReport(0, 1, 0, 1, ())
    assert conversations(db) == sorted([[*texts[1], "And?"], texts[2]])


def test_a_named_session_with_nothing_in_common_is_another_conversation(db, take):
    take(dialogue("chat", "a", "b", createdAt=MS))
    assert take(dialogue("chat", "c", "d", createdAt=MS)).created == 1
    assert take(dialogue("chat", "e", "f", ids=False, createdAt=MS + 1)).created == 1
    assert conversations(db) == [["a", "b"], ["c", "d"], ["e", "f"]]


@pytest.mark.parametrize("key", ["s", 1, None])
@pytest.mark.parametrize(("before", "after"), [(True, True), (False, False), (False, True)])
def test_a_reply_that_was_cut_short_is_completed(db, take, key, before, after):
    cut = dialogue(key, "Greet me", "Peace", ids=before)
    whole = dialogue(key, "Greet me", "Peace be with you", ids=after)
    take(cut)
    assert take(whole) == ImportReport(0, 1, 0, 0, (), messages_updated=1)
    assert take(whole).unchanged == take(cut).unchanged == 1
    assert conversations(db) == [["Greet me", "Peace be with you"]]
    longer = ["Greet me", "Peace be with you", "Again", "Peace"]
    assert [take(dialogue(key, *longer, ids=after)).messages_added for _ in range(2)] == [2, 0]
    assert conversations(db) == [longer]


@pytest.mark.parametrize("ids", [True, False])
def test_a_message_that_was_edited_here_stays_and_the_report_says_so(db, take, ids):
    file = dialogue("s", "Who?", "Ruth", ids=ids)
    take(file)
    session = db.sessions.load("s")
    db.sessions.save(session.with_message(replace(session.messages[1], content="Naomi")))
    assert take(file).left_out == ("1 other version of a stored message",)
    assert conversations(db) == [["Who?", "Naomi"]]


def test_tool_calls_are_told_apart_though_none_has_words(db, take):
    def calling(*keys):
        calls = ({"role": "assistant", "content": None, "tool_calls": [{"id": k}]} for k in keys)
        return record("s", "q", *calls)

    take(calling("a"))
    assert [take(calling("b", "c")).messages_added for _ in range(2)] == [2, 0]
    called = [item["tool_calls"][0]["id"] for item in db.sessions.load("s").to_openai()[1:]]
    assert sorted(called) == ["a", "b", "c"]


@pytest.mark.parametrize("seed", range(8))
def test_any_order_of_snapshots_gives_each_conversation_whole_and_once(db, take, seed):
    chance = random.Random(seed)
    key, ids = chance.choice([1, None]), chance.choice([True, False])
    finals = [[f"Question {n}", *chance.choices(["Yes, it is", "ok", "No"], k=5)] for n in range(3)]
    snapshots = [texts[:count] for texts in finals for count in range(1, 7)]
    snapshots += [[*texts[:3], texts[3][:1]] for texts in finals]
    chance.shuffle(snapshots)
    assert take([dialogue(key, *texts, ids=ids) for texts in snapshots]).skipped == ()
    assert conversations(db) == finals


def test_a_cancelled_import_stops_between_conversations_and_can_go_on(db, take):
    file, cancel = [record(key, "q") for key in "abcde"], threading.Event()
    report = take(file, cancel=cancel, progress=lambda done, _: done == 2 and cancel.set())
    assert (report.cancelled, report.created, report.thread_ids) == (True, 2, ("a", "b"))
    assert len(db.chats.list_threads()) == 2
    report = take(file, cancel=threading.Event())
    assert (report.cancelled, report.unchanged, report.thread_ids) == (False, 2, ("c", "d", "e"))


def test_the_report_names_the_threads_that_this_import_changed(db, take):
    take([record(key, "q") for key in "ab"])
    file = [record("a", "q", "more"), record("b", "q"), record("c", "q")]
    report = take(file, progress=lambda *_: db.chats.append_message("b", "user", "meanwhile"))
    assert report.thread_ids == ("a", "c")


def test_past_fifty_threads_an_import_says_that_the_app_lists_no_more(cli, path, take, tmp_path):
    assert take([record(f"s{n}") for n in range(50)]).notes == ()
    (tmp_path / "one.json").write_text(json.dumps(record("last")))
    outcome = cli("chats", "import", path, tmp_path / "one.json")
    assert outcome.code == 0
    assert "51 conversations, and the app lists only the newest 50. Pinned ones" in outcome.err


@pytest.mark.parametrize("ours", [{}, {"lastMessageAt": MS}])
def test_an_imported_blank_answer_stays_out_of_the_apps_table(db, take, ours):
    take(record("s", "q", {"role": "assistant", "content": " "}, **ours))
    assert contents(db, "s") == ["q", " "]
    assert [message.content for message in db.chats.list_messages("s")] == ["q"]


def test_an_import_gives_its_title_to_a_thread_that_waits_for_one(db, take):
    db.chats.create_thread(thread_id="s")
    take(record("s", "q", title="Grace"))
    assert db.chats.get_thread("s").title == "Grace"
