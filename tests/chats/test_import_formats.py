import io
import json
import os
import pty
import re
import subprocess
import sys
import zipfile
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import amicus
from amicus import limits

FIXTURES = Path(__file__).parents[1] / "fixtures" / "imports"
SAMPLES = Path(__file__).parents[3] / "shared" / "chat-exports"
NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)
SEEN = ["What is חֶסֶד?", "Steadfast love, as in Ruth.", "And in Greek?", "Often ἔλεος."]
TREES = ["chatgpt.json", "claude.json", "open-webui.json"]
NAMED = "ChatGPT, Claude and Open WebUI, OpenAI message lists and our own JSON"


def load(name):
    return json.loads((FIXTURES / name).read_bytes())


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return data.getvalue()


def seen(db):
    threads = db.chats.list_threads()[::-1]
    return [m.content for thread in threads for m in db.chats.list_messages(thread.thread_id)]


@pytest.mark.parametrize(
    ("name", "chats", "users", "assistants", "title", "first"),
    [
        ("chatgpt-branches.json", 1, 3, 3, "Assist user with summary", "2024-05-01 17:37:11"),
        ("claude-conversations.json", 2, 3, 3, "Test Conversation 1", "2024-12-01 10:00:00"),
        ("claude-thinking.json", 1, 1, 1, "Thinking Demo", "2025-01-01 00:00:00"),
        ("openwebui-chat.json", 1, 1, 1, "🧠 Goldwater Rule Ethics", "2025-04-13 20:52:37"),
        ("openai-tool-calls.jsonl", 10, 10, 5, None, None),
    ],
)
def test_the_public_samples_give_their_counts(db, name, chats, users, assistants, title, first):
    if not SAMPLES.is_dir():
        pytest.skip("the public chat exports are not beside this checkout")
    reports = [db.sessions.import_file(SAMPLES / name) for _ in range(2)]
    assert [(r.created, r.unchanged, r.skipped) for r in reports] == [
        (chats, 0, ()),
        (0, chats, ()),
    ]
    threads = sorted(db.chats.list_threads(), key=lambda thread: thread.created_at)
    roles = Counter(m.role for thread in threads for m in db.chats.list_messages(thread.thread_id))
    assert roles == {"user": users, "assistant": assistants}
    if title:
        assert (threads[0].title, str(threads[0].created_at)[:19]) == (title, first)


@pytest.mark.parametrize(
    ("name", "form", "model", "left_out"),
    [
        (
            "chatgpt.json",
            "ChatGPT",
            "gpt-4o",
            {"1 hidden message", "2 tool calls and results", "1 widget or source mark"},
        ),
        ("claude.json", "Claude", "claude-sonnet-4", {"2 tool calls and results"}),
        ("open-webui.json", "Open WebUI", "qwen3", set()),
    ],
)
def test_the_branch_last_seen_comes_in_and_the_rest_is_counted(db, name, form, model, left_out):
    report = db.sessions.import_file(FIXTURES / name)
    always = {"1 message on another branch", "1 block of reasoning", "1 image or attachment"}
    assert (report.format, set(report.left_out)) == (form, always | left_out)
    (session,) = db.sessions.list()
    assert [(m.role, m.content) for m in session.messages] == [
        *zip(["user", "assistant"] * 2, SEEN, strict=True)
    ]
    assert (session.title, session.model) == ("Hesed", model)
    assert session.created_at.replace(microsecond=0) == NEW_YEAR
    assert session.messages[1].created_at == NEW_YEAR + timedelta(seconds=5)
    assert session.updated_at == NEW_YEAR + timedelta(minutes=1)
    assert db.sessions.import_file(FIXTURES / name).unchanged == 1


@pytest.mark.parametrize("name", TREES)
def test_without_a_current_message_the_newest_branch_is_taken(db, take, name):
    text = (FIXTURES / name).read_text(encoding="utf-8")
    for key in ("current_node", "current_leaf_message_uuid", "currentId"):
        text = text.replace(f'"{key}": "a2"', f'"{key}": null')
    take(text.encode())
    assert seen(db) == [*SEEN[:3], "A reply that was not kept."]
    assert db.sessions.import_file(FIXTURES / name).messages_added == 1


@pytest.mark.parametrize("name", TREES)
def test_a_tree_with_a_circle_is_named_and_skipped(take, name):
    root = r'("parent\w*": )(null|"0000[-\d]*")'
    text = re.sub(root, r'\1"a2"', json.dumps(load(name)))
    (problem,) = take(text.encode()).skipped
    assert "its own ancestor" in problem


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths(value[key], (*path, key))


@pytest.mark.parametrize("name", TREES)
def test_a_value_of_the_wrong_type_anywhere_is_read_or_reported(take, name):
    broken = []
    for *parents, key in list(paths(load(name)[0]))[1:]:
        for wrong in (None, 7, [[]], {"a": {}}):
            (chat,) = (holder,) = load(name)
            for parent in parents:
                holder = holder[parent]
            holder[key] = wrong
            broken.append(chat)
    report = take(broken)
    assert report.skipped
    assert report.created + report.extended + report.unchanged + len(report.skipped) == len(broken)


def test_an_open_webui_chat_without_its_row_or_id_is_known_again(db, take):
    chat = load("open-webui.json")[0]["chat"]
    assert [take(chat).created for _ in range(2)] == [1, 0]
    assert seen(db) == SEEN
    assert db.sessions.list()[0].created_at == NEW_YEAR + timedelta(milliseconds=500)


def test_openai_messages_come_in_whole(db):
    report = db.sessions.import_file(FIXTURES / "openai.jsonl")
    assert (report.format, report.left_out) == ("OpenAI messages", ("1 list of tool definitions",))
    lines = (FIXTURES / "openai.jsonl").read_bytes().splitlines()
    assert {session.title: session.to_openai() for session in db.sessions.list()} == {
        SEEN[0]: json.loads(lines[0])["messages"],
        SEEN[2]: json.loads(lines[1])["messages"],
    }
    assert seen(db) == SEEN


def test_openai_messages_are_known_again_after_a_tool_sorted_their_keys(db, take):
    db.sessions.import_file(FIXTURES / "openai.jsonl")
    chats = [json.loads(line) for line in (FIXTURES / "openai.jsonl").read_bytes().splitlines()]
    for message in chats[1]["messages"]:
        message["tool_calls"] = None
    assert take(json.dumps(chats, sort_keys=True).encode()).unchanged == 2


def test_a_bare_list_is_one_conversation(db, take):
    items = [
        {"role": "user", "content": "Who?"},
        {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "Ruth"},
    ]
    assert take(items).created == 1
    assert take(json.dumps(items, indent=2).encode()).unchanged == 1
    assert [session.to_openai() for session in db.sessions.list()] == [items]


def test_a_zip_is_read_as_downloaded(db, take):
    first, second = load("chatgpt.json"), load("chatgpt.json")
    second[0]["conversation_id"] = "0a000000-0000-4000-8000-000000000002"
    files = {
        "export/conversations-000.json": first,
        "export/conversations-001.json": second,
        "export/conversations-002.json": b"[{",
        "export/shared_conversations.json": [{"id": "x"}],
        "export/file-1.png": b"\x89PNG",
        "__MACOSX/export/._conversations-000.json": b"\0",
    }
    steps = []
    report = take(zipped(files), progress=lambda *step: steps.append(step))
    assert (report.created, seen(db)) == (2, SEEN * 2)
    assert "2 other files in the zip" in report.left_out
    assert [line.split(":")[0] for line in report.skipped] == ["export/conversations-002.json"]
    assert steps == [(0, 3), (1, 3), (2, 3), (3, 3)]


def test_the_size_limit_is_on_what_a_zips_conversations_unpack_to(take, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_BYTES", 2**20)
    half = b"[" + b" " * 2**19 + b"]"
    with pytest.raises(amicus.LimitError, match="unpacks to over the import limit of 1 MiB"):
        take(zipped({"conversations-0.json": half, "conversations-1.json": half}))
    with_photo = {"conversations.json": load("claude.json"), "photo.png": os.urandom(2**21)}
    assert take(zipped(with_photo)).created == 1


def test_a_zip_that_was_cut_short_says_so(take):
    with pytest.raises(amicus.InvalidInputError, match="upload: the zip is damaged or cut short"):
        take(zipped({"conversations.json": load("claude.json")})[:-30])


@pytest.mark.parametrize(
    "data",
    [
        json.dumps([{"id": n, "messages": [{"from": "a", "text": "b"}]} for n in range(500)]),
        "\n".join(json.dumps({"prompt": "a", "completion": "b"}) for _ in range(500)),
        "role,content\n" + "user,hello\n" * 500,
        "<html><script>var chats =\n{not: 'json'}\n</script></html>",
        b"%PDF-1.7\n\xe2\xe3",
        zipped({"word/document.xml": b"<w/>"}),
        zipped({"user.json": {"id": "u"}, "settings.json": {}}),
    ],
    ids=["json", "lines", "csv", "html", "pdf", "docx", "zip"],
)
def test_any_other_file_gets_one_line_that_names_our_formats(cli, db, path, tmp_path, data):
    (tmp_path / "other").write_bytes(data if isinstance(data, bytes) else data.encode())
    outcome = cli("chats", "import", path, tmp_path / "other")
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert NAMED in outcome.err


def test_the_command_says_what_it_left_out(cli, db, path):
    file = FIXTURES / "claude.json"
    outcome = cli("chats", "import", path, file)
    assert (outcome.code, outcome.err) == (0, "")
    assert "(Claude): 1 message on another branch, 1 block of reasoning," in outcome.out
    again = cli("chats", "import", path, file, "--json").json
    assert again["files"] == [{"file": str(file), "format": "Claude"}]
    assert f"{file}: 1 block of reasoning" in again["left_out"]


def test_a_terminal_shows_progress_while_a_piped_zip_comes_in(db, path):
    screen, terminal = pty.openpty()
    done = subprocess.run(
        [sys.executable, "-m", "amicus", "chats", "import", path, "/dev/stdin", "--json"],
        input=zipped({"conversations.json": load("claude.json")}),
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    )
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # How Linux says that a terminal has no more.
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert b"Importing stdin" in shown and b"1/1" in shown
    assert json.loads(done.stdout)["created"] == 1


@pytest.mark.parametrize("beside", [{}, {"manifest.json": {"files": 1}}, {"report.json": []}])
def test_a_zip_inside_a_zip_gets_told_what_to_do(take, beside):
    inner = zipped({"conversations.json": load("chatgpt.json")})
    with pytest.raises(amicus.InvalidInputError, match="unpack it, and import the inner zip"):
        take(zipped({"Conversations.zip": inner, **beside}))


def test_claudes_list_of_downloads_gets_told_what_to_do(take):
    manifest = {
        "data_files": [{"filename": "conversations-000.zip", "export_url": "https://e.org"}]
    }
    with pytest.raises(
        amicus.InvalidInputError, match=r"download conversations-000\.zip .* import"
    ):
        take(manifest)


@pytest.mark.parametrize(
    ("name", "product"),
    [
        *zip(TREES, ["ChatGPT", "Claude", "Open WebUI"], strict=True),
        ("openai.jsonl", "OpenAI messages"),
    ],
)
def test_an_imported_answer_says_where_it_came_from(cli, db, path, take, name, product):
    key = db.sessions.import_file(FIXTURES / name).thread_ids[0]
    db.chats.append_message(key, "assistant", "Ours.")
    session = db.sessions.save(db.sessions.load(key))
    assert session.messages[-1].imported_from is None
    assert {m.imported_from for m in session.messages[:-1] if m.role == "assistant"} == {product}
    assert {m.imported_from for m in session.messages if m.role == "user"} == {None}
    assert f"## Assistant (imported from {product}) ·" in db.sessions.export_markdown(key)
    assert f"assistant · imported from {product} ·" in cli("chats", "show", path, key).out
    backup = db.sessions.export_json()
    db.chats.clear()
    take(backup.encode())
    assert db.sessions.load(key) == session


def test_importing_again_marks_answers_that_came_in_unmarked(db, app):
    (key,) = db.sessions.import_file(FIXTURES / "claude.json").thread_ids
    app.execute("DELETE FROM amicus_pipeline_forms")
    assert db.sessions.import_file(FIXTURES / "claude.json").messages_updated == 2
    assert db.sessions.load(key).messages[1].imported_from == "Claude"
