"""Importing an export file from the page."""

import json
import zipfile
from pathlib import Path
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from amicus import limits
from tests.web.parts import PHONE, alerts, button, contents, heading, messages, titles

EXPORTS = Path(__file__).parents[1] / "fixtures" / "imports"


def chats(count, turns=1):
    return [
        {"id": f"t{n}", "messages": [{"role": "user", "content": f"Question {n}"}] * turns}
        for n in range(count)
    ]


def open_dialog(page):
    page.goto("#")
    button(page, "Import").click()
    return page.get_by_role("dialog", name="Import conversations")


def choose(page, name, content):
    dialog = page.get_by_role("dialog", name="Import conversations")
    file = {"name": name, "mimeType": "application/json", "buffer": content}
    dialog.get_by_label("Export file").set_input_files(file)
    button(dialog, "Import").click()


@pytest.mark.live
def test_an_import_says_what_came_in_and_leads_to_it(page, db, two):
    turns = [{"role": "user", "content": "Who was Boaz?"}, {"role": "assistant", "content": "Kin."}]
    records = [
        *json.loads(db.sessions.export_json("grace")),
        {"id": "ruth", "title": "<b>Ruth</b>", "messages": turns},
        {"id": "broken", "messages": 7},
    ]
    open_dialog(page)
    choose(page, "mine.json", json.dumps(records).encode())
    report = page.get_by_role("dialog", name="Import finished")
    counts = ["New conversations 1", "Already here 1", "Messages added 2", "Records skipped 1"]
    expect(report.locator("dl > div")).to_have_text(counts)
    expect(report.get_by_role("region", name="Skipped")).to_contain_text("messages")
    expect(titles(page)).to_have_count(3)

    expect(report.get_by_role("link")).to_have_text(["<b>Ruth</b>"])
    report.get_by_role("link").click()
    expect(heading(page)).to_have_text("<b>Ruth</b>")
    expect(messages(page)).to_have_text(["Who was Boaz?", "Kin."])
    expect(report).to_be_hidden()


@pytest.mark.live
def test_a_file_that_cannot_be_imported_is_named_with_the_cause(page, db, tmp_path):
    dialog = open_dialog(page)
    choose(page, "notes.txt", b"Not an export")
    expect(alerts(dialog)).to_contain_text("notes.txt")

    with (huge := tmp_path / "huge.zip").open("wb") as file:
        file.truncate(limits.IMPORT_BYTES + 1)
    dialog.get_by_label("Export file").set_input_files(huge)
    button(dialog, "Import").click()
    expect(alerts(dialog)).to_contain_text(
        "huge.zip is over 256 MiB; choose the conversations.json"
    )

    (moved := tmp_path / "moved.json").write_text(json.dumps(chats(1)))
    dialog.get_by_label("Export file").set_input_files(moved)
    moved.rename(tmp_path / "elsewhere.json")
    button(dialog, "Import").click()
    expect(alerts(dialog)).to_contain_text("was not completed: moved.json has moved or changed")
    assert db.chats.list_threads() == []


@pytest.mark.live
def test_a_zip_that_is_mostly_pictures_imports_and_reads_well_on_a_phone(page, db, tmp_path):
    with zipfile.ZipFile(export := tmp_path / "export.zip", "w") as archive:
        archive.writestr("picture.png", bytes(9 * 2**20))
        archive.writestr("conversations.json", json.dumps([*chats(60), *[{"messages": 7}] * 30]))
    page.set_viewport_size(PHONE)
    dialog = open_dialog(page)
    dialog.get_by_label("Export file").set_input_files(export)
    button(dialog, "Import").click()

    report = page.get_by_role("dialog", name="Import finished")
    expect(report.get_by_text("was read in the")).to_be_in_viewport(ratio=1)
    assert report.get_by_text("was read in the").bounding_box()["height"] > 16
    expect(report.get_by_role("region", name="Left out")).to_be_in_viewport(ratio=1)
    expect(button(report, "Done")).to_be_in_viewport(ratio=1)
    expect(report).to_contain_text("newest")
    assert len(db.chats.list_threads(None)) == 60


@pytest.mark.live
def test_a_long_import_shows_progress_and_stops_on_cancel(page, db):
    dialog = open_dialog(page)
    choose(page, "many.json", json.dumps(chats(1500, turns=20)).encode())
    expect(dialog.get_by_role("progressbar", name="of 1,500 conversations")).to_be_visible()
    button(dialog, "Cancel").click()

    report = page.get_by_role("dialog", name="Import cancelled")
    expect(report).to_be_visible()
    arrived = len(db.chats.list_threads(None))
    assert 0 < arrived < 1500
    expect(report).to_contain_text(f"It stopped after {arrived:,} of 1,500 conversations")
    expect(report).to_contain_text(f"New conversations {arrived:,}")


@pytest.mark.live
def test_what_came_in_is_not_what_another_program_wrote_meanwhile(page, db, two):
    (grace,) = json.loads(db.sessions.export_json("grace"))
    grace["messages"].append({"role": "assistant", "content": "A gift."})
    dialog = open_dialog(page)
    choose(page, "many.json", json.dumps([grace, *chats(400, turns=20)]).encode())
    expect(dialog.get_by_role("progressbar", name="of 401 conversations")).to_be_visible()
    db.chats.append_message("exodus", "assistant", "A priest.")
    assert len(db.chats.list_threads(None)) < 402  # So that was during the import.

    links = page.get_by_role("dialog", name="Import finished").get_by_role("link")
    expect(links.filter(has_text="Grace")).to_have_count(1)
    expect(links.filter(has_text="Exodus")).to_have_count(0)
    assert contents(db, "exodus")[-1] == "A priest."


@pytest.mark.live
@pytest.mark.parametrize("product", ["ChatGPT", "Claude"])
def test_an_imported_answer_is_signed_by_the_product_that_gave_it(page, db, product):
    thread_id = db.sessions.import_file(EXPORTS / f"{product.lower()}.json").thread_ids[0]
    db.chats.append_message(thread_id, "assistant", "And a redeemer.")
    page.goto(f"#thread={thread_id}")
    bylines = page.locator(".assistant .byline b")
    expect(bylines.last).to_have_text("Amicus")
    assert set(bylines.all_text_contents()[:-1]) == {product}


def test_pieces_are_joined_only_in_order_and_within_the_limit(client, db, monkeypatch):
    content = json.dumps(chats(2)).encode()
    client.put("/import?id=a", data=content[:9])
    assert client.post("/import?id=a&offset=8", data=content[8:]).status_code == 409
    client.put("/import?id=b", data=content[:9])
    assert "interrupted" in client.post("/import?id=a&offset=9", data=content[9:]).text
    assert db.chats.list_threads() == []
    client.post("/import?id=b&offset=9", data=content[9:])
    assert client.get("/import?id=b").json == {"done": 2, "total": 2}

    monkeypatch.setattr(limits, "IMPORT_BYTES", 10)
    client.put("/import?id=c", data=content[:9])
    assert client.put("/import?id=c&offset=9", data=content[9:]).status_code == 413


@pytest.mark.live
def test_a_web_source_of_an_imported_answer_is_a_link_for_fingers_and_keys(browser, url):
    source = urljoin(url, "/static/icon.svg")
    block = {"type": "text", "text": "Kin.", "citations": [{"url": source, "title": "Boaz"}]}
    chat = {"uuid": "ruth", "chat_messages": [{"sender": "assistant", "content": [block]}]}
    with browser.new_context(base_url=url, viewport=PHONE, has_touch=True) as context:
        page = context.new_page()
        open_dialog(page)
        choose(page, "claude.json", json.dumps([chat]).encode())
        page.get_by_role("dialog", name="Import finished").get_by_role("link").tap()
        link = page.get_by_role("list", name="Sources").get_by_role("link")
        expect(link).to_have_text("Boaz 127.0.0.1")
        assert link.bounding_box()["height"] >= 44

        button(page, "Delete").press("Tab")
        expect(link).to_be_focused()
        for follow in (lambda: page.keyboard.press("Enter"), link.tap):
            with context.expect_page() as opened:
                follow()
            expect(opened.value).to_have_url(source)
            opened.value.close()
