import json
from datetime import UTC, datetime, timedelta

import pytest
from markdown_it import MarkdownIt

import amicus
from amicus import ChatMessage, ChatSession, Citation, ImportReport, limits

NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)
MS = 1767225600000


def record(key, *messages, **fields):
    said = [m if isinstance(m, dict) else {"role": "user", "content": m} for m in messages]
    return {"id": key, "title": key, "createdAt": MS, "messages": said, **fields}


def contents(db, key):
    return [message.content for message in db.sessions.load(key).messages]


@pytest.fixture
def take(db, tmp_path):
    """Imports bytes, or the JSON of a value."""

    def run(value):
        file = tmp_path / "in.json"
        file.write_bytes(value if isinstance(value, bytes) else json.dumps(value).encode())
        return db.sessions.import_file(file)

    return run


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
    "time", [1767225600, MS, float(MS), str(MS), "2026-01-01T02:00:00+02:00", "2026-01-01 00:00"]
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


def test_markdown_lists_sources_and_keeps_titles_and_labels_as_text(db):
    db.chats.create_thread("<b>*Grace*</b>", "t")
    source = Citation("section_panel:calvin", "section_panel", "[Calvin](x)")
    db.chats.append_message("t", "assistant", "**Yes**\n```\ncut off", None, [source], ["Why?"])
    html = MarkdownIt().render(db.sessions.export_markdown("t"))
    assert "<h1>&lt;b&gt;*Grace*&lt;/b&gt;</h1>" in html
    assert "<strong>Yes</strong>" in html
    assert "<li>[Calvin](x) (section_panel:calvin)</li>" in html
    assert "<li>Why?</li>" in html
