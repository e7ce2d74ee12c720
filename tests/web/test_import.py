"""Importing an export file from the page."""

import json

import pytest
from playwright.sync_api import expect

from amicus import limits
from tests.web.parts import alerts, button, heading, messages, titles

pytestmark = pytest.mark.live


def choose(page, name, content):
    dialog = page.get_by_role("dialog", name="Import conversations")
    file = {"name": name, "mimeType": "application/json", "buffer": content}
    dialog.get_by_label("Export file").set_input_files(file)
    button(dialog, "Import").click()


def test_an_import_says_what_came_in_and_leads_to_it(page, db, two):
    turns = [{"role": "user", "content": "Who was Boaz?"}, {"role": "assistant", "content": "Kin."}]
    records = [
        *json.loads(db.sessions.export_json("grace")),
        {"id": "ruth", "title": "<b>Ruth</b>", "messages": turns},
        {"id": "broken", "messages": 7},
    ]
    page.goto("#")
    button(page, "Import").click()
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


def test_a_file_that_cannot_be_imported_is_named_with_the_cause(page, db):
    page.goto("#")
    button(page, "Import").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("must be under 8 MiB")
    choose(page, "notes.txt", b"Not an export")
    expect(alerts(dialog)).to_contain_text("notes.txt")
    choose(page, "huge.json", b" " * limits.REQUEST_BYTES)
    expect(alerts(dialog)).to_contain_text("over the limit of 8 MiB")
    assert db.chats.list_threads() == []
