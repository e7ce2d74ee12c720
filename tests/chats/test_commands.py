import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from amicus import Citation
from amicus.cli.chats import command

DOCS = Path(__file__).parents[2] / "docs"
PAGES = ("conversations.md", "deletion.md", "search.md", "import-export.md")
MANUAL = "".join((DOCS / page).read_text("utf-8") for page in PAGES)


def example(language, page="conversations.md"):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)[1]


@pytest.fixture
def chats(cli, db, path):
    """Runs `amicus chats VERB DB ...` on a file with one thread `t`."""
    db.chats.create_thread("Grace", "t")
    db.chats.append_message("t", "assistant", "A gift.", "m", [Citation("c", "panel", "Calvin")])
    return lambda verb, *args: cli("chats", verb, path, *args)


def test_list_show_and_search_print_text_or_json(chats):
    assert re.search(r"^t .* Grace", chats("list").out, re.MULTILINE)
    assert "A gift.\n  Source: Calvin (c)" in chats("show", "t").out
    assert "A gift." in chats("search", "GIFT").out
    assert chats("list", "--json").json[0]["thread_id"] == "t"
    assert chats("show", "t", "--json").json["messages"][0]["citations"][0]["chunk_id"] == "c"
    assert chats("search", "gift", "--json").json[0]["message_id"] == "m"


def test_a_cut_list_says_how_to_see_the_rest(chats, db):
    db.chats.create_thread()
    assert "--offset 1" in chats("list", "--limit", 1).err
    assert chats("list", "--limit", 2).err == ""


def test_rename_pin_and_unpin(chats):
    assert chats("rename", "t", "Mercy", "--json").json["title"] == "Mercy"
    assert chats("pin", "t", "--json").json["pinned"] is True
    assert chats("unpin", "t", "--json").json["pinned"] is False


@pytest.mark.parametrize("verb", ["show", "pin", "unpin", "delete", "export"])
def test_an_unknown_thread_is_one_line_and_exit_1(chats, verb):
    outcome = chats(verb, "nope")
    assert (outcome.code, outcome.out, outcome.err) == (
        1,
        "",
        "amicus: there is no thread 'nope'\n",
    )


@pytest.mark.parametrize("call", [("delete", "t"), ("clear",)])
@pytest.mark.parametrize(
    ("answer", "flags", "deleted"),
    [("n\n", [], False), ("", [], False), ("y\n", [], True), ("", ["--yes"], True)],
)
def test_deleting_asks_first(chats, db, monkeypatch, call, answer, flags, deleted):
    monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
    outcome = chats(*call, *flags, "--json")
    assert (outcome.code == 0) == (db.chats.get_thread("t") is None) == deleted
    assert outcome.json["deleted"] == 1 if deleted else "--yes" in outcome.err


@pytest.mark.parametrize(
    "call",
    [("list",), ("show", "x"), ("search", "owned"), ("export",), ("export", "--json")],
)
def test_control_characters_cannot_drive_the_terminal(chats, db, call):
    nasty = "\x1b]0;owned\x07\x9b2J\r\u202e[bold]"
    db.chats.create_thread(nasty, "x", nasty)
    db.chats.append_message("x", "user", nasty, nasty, [Citation(nasty, nasty, nasty)], [nasty])
    printed = chats(*call).out
    assert "owned" in printed and "[bold]" in printed.replace("\\", "")
    assert not re.search("[\x1b\x07\x9b\r\u202e]", printed)


def test_import_names_the_bad_session_lands_the_rest_and_exits_1(chats, db, tmp_path):
    question = {"role": "user", "content": "Why?"}
    sessions = [
        {"id": "valid", "messages": [question]},
        {"id": "bad", "messages": [question, {"role": "assistant", "content": 7}]},
        {"id": "system", "messages": [{"role": "system", "content": "Be kind."}, question]},
    ]
    (tmp_path / "in.json").write_text(json.dumps(sessions))
    outcome = chats("import", tmp_path / "in.json", "--json")
    assert (outcome.code, outcome.json["created"]) == (1, 2)
    assert "session 'bad': message 2: content" in outcome.err
    assert {s.id: len(s.messages) for s in db.sessions.list()} == {"t": 1, "valid": 1, "system": 2}


def test_an_unreadable_file_stops_no_other(chats, db, path, tmp_path):
    (tmp_path / "in.json").write_text(example("json", "import-export.md"))
    outcome = chats("import", tmp_path / "absent.json", path, tmp_path / "in.json")
    assert outcome.code == 1
    assert "absent.json: no such file" in outcome.err and "the database itself" in outcome.err
    assert [m.content for m in db.chats.list_messages("s1")] == ["What is grace?", "A gift."]


def test_export_to_a_folder_makes_one_recognisable_file_for_each_thread(chats, db, tmp_path):
    for title in ("John 3/16", "λόγος", "Grace"):
        db.chats.create_thread(title)
    for _ in range(2):
        assert chats("export", "--folder", tmp_path / "out").code == 0
    names = sorted(file.name for file in (tmp_path / "out").rglob("*"))
    stems = [re.fullmatch(r"(.*) \w{10}\.md", name)[1] for name in names]
    assert stems == ["Grace", "Grace", "John 3-16", "λόγος"]


def test_export_to_a_folder_keeps_and_names_the_files_that_it_did_not_replace(chats, db, tmp_path):
    out = tmp_path / "out"
    assert "Left" not in chats("export", "--folder", out).err
    (earlier,) = out.iterdir()
    (out / "My notes.md").write_text("mine")
    db.chats.rename("t", "Another title")
    assert re.findall(r"Left (.*\.md):", chats("export", "--folder", out).err) == [str(earlier)]
    assert len(list(out.iterdir())) == 3


def test_search_says_when_the_limit_cut_it_short(chats, db):
    for _ in range(2):
        db.chats.append_message("t", "user", "selah")
    cut = chats("search", "selah", "--limit", 1, "--json")
    assert len(cut.json) == 1 and "There are more" in cut.err
    assert chats("search", "selah", "--limit", 2).err == ""


def test_joined_files_import_whole_though_each_has_a_bom(chats, tmp_path):
    lines = (json.dumps({"id": name, "messages": []}) + "\r\n" for name in "ab")
    (tmp_path / "joined").write_bytes(b"".join(line.encode("utf-8-sig") for line in lines))
    assert chats("import", tmp_path / "joined", "--json").json["created"] == 2


@pytest.mark.parametrize("call", [["list"], ["show", "t"], ["search", "é"]])
def test_what_the_outputs_encoding_lacks_is_escaped(chats, path, call):
    chats("rename", "t", "é λ")
    command = [sys.executable, "-m", "amicus", "chats", call[0], path, *call[1:]]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "é \\u03bb" in printed.decode("cp1252")


@pytest.mark.parametrize("title", ["../../up", "..", "CON", "👨‍👩‍👧‍👦" * 70, "a\0b", "-rf"])
def test_any_title_gives_a_plain_file_in_that_folder(chats, db, tmp_path, title):
    db.chats.rename("t", title)
    assert chats("export", "t", "--json", "--folder", tmp_path / "out").code == 0
    (file,) = (tmp_path / "out").iterdir()
    assert file.name[0] not in ".-"
    assert json.loads(file.read_text())[0]["title"] == title


def test_export_to_a_file_never_overwrites(chats, path, tmp_path):
    assert chats("export", "-o", tmp_path / "all.json").code == 0
    assert chats("import", tmp_path / "all.json", "--json").json["unchanged"] == 1
    refused = chats("export", "-o", path)
    assert refused.code == 1 and "already exists" in refused.err


def test_the_manual_names_every_command():
    assert [name for name in command.commands if f"amicus chats {name} DB" not in MANUAL] == []


def test_the_manuals_import_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("conversations.json").write_text(example("json", "import-export.md"))
    exec(example("python", "import-export.md"), {})
    assert capsys.readouterr().out == "Amicus 1 ()\n"


def test_the_manuals_harness_runs_and_continues_its_conversation(cli, tmp_path):
    assert len(example("python").splitlines()) <= 20
    for _ in range(2):
        subprocess.run([sys.executable, "-c", example("python")], cwd=tmp_path, check=True)
    shown = cli("chats", "show", tmp_path / "user.db", "demo", "--json").json
    assert shown["title"] == "What does hesed mean?"
    assert [m["role"] for m in shown["messages"]] == ["system", *["user", "assistant"] * 2]
    assert shown["messages"][-1]["content"] == "Hesed is steadfast love."
