"""Search hits, sources and tool calls are shown where a reader can see them."""

import json

import pytest
from markupsafe import Markup
from playwright.sync_api import expect

from amicus import ChatMessage, ChatSession, Citation
from tests.web.parts import heading, messages


@pytest.mark.live
def test_a_hit_deep_in_a_message_is_marked_and_in_view(page, db):
    paragraphs = [f"Paragraph {number} says little." for number in range(1, 41)]
    paragraphs[30] = "There are **two** readings of ἀγάπη."
    paragraphs[2] = "Jacob’s well."
    reply = ChatMessage("assistant", "\n\n".join(paragraphs))
    db.sessions.save(ChatSession(id="t", title="Long", messages=[reply]))
    page.goto("#")
    for wanted, marks in [
        ("two readings", ["two", " readings"]),
        ("jacob's", ["Jacob’s"]),
        ("αγαπη", ["ἀγάπη"]),
    ]:
        page.get_by_role("searchbox").fill(wanted)
        expect(page.locator(".snippet mark")).to_have_text("".join(marks))
        expect(page.locator(".snippet")).not_to_contain_text("*")
        page.locator(".hit").click()
        expect(messages(page).locator("mark")).to_have_text(marks)
        expect(messages(page).locator("mark").first).to_be_in_viewport(ratio=1)
        assert wanted not in page.url


def test_a_marker_shows_as_its_sources_label_and_a_label_can_be_found(client, db):
    sources = [
        Citation("section_panel:romans-9-s1-mac", "section_panel", "MacArthur on *Romans* 9"),
        Citation("word_study:_hesed_", "word_study", "<b>Hesed</b>"),
        Citation("unmarked", "section_panel", "Calvin"),
    ]
    text = "Mercy [section_panel:romans-9-s1-mac], love [CITE:word_study:_hesed_](sic) [so]."
    reply = ChatMessage("assistant", text, message_id="m", citations=sources)
    db.sessions.save(ChatSession(id="t", messages=[reply]))
    assert 'href="#thread=t&amp;message=m"' in client.get("/threads?search=calvin").text
    html = client.get("/thread?id=t&message=m&search=calvin").text
    shown = "Mercy [MacArthur on *Romans* 9], love [<b>Hesed</b>](sic) [so]."
    assert shown in Markup(html).striptags()
    assert "<bdi><mark>Calvin</mark></bdi>" in html


@pytest.mark.live
def test_tool_calls_and_results_are_folded_and_readable_when_opened(page, db):
    call = {"name": "look_up", "arguments": json.dumps({"word": "חֶסֶד", "half": "\ud800"})}
    picture = {"type": "image_url", "image_url": {"url": "https://a.test/page.png"}}
    items = [
        {"role": "user", "content": [picture]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1", "function": call}]},
        {"role": "tool", "tool_call_id": "1", "content": "*loyal* <love>\n  2*3*4"},
        {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "Hmm"}]},
        {"type": "function_call", "call_id": "2", "name": "count", "arguments": "{oops"},
        {"type": "function_call_output", "call_id": "2", "output": '{"times":248}'},
        {"role": "assistant", "content": "Loyal love."},
    ]
    db.sessions.save(ChatSession(id="t", messages=[*map(ChatMessage.from_openai, items)]))
    page.goto("#thread=t")
    folds = page.locator("#thread summary")
    expect(folds).to_have_text(
        [
            "Tool call: look_up",
            "Tool result: look_up",
            "Reasoning, not shown in the app",
            "Tool call: count",
            "Tool result: count",
        ]
    )
    expect(page.locator(".user")).to_contain_text("Attached, and not shown here: image")
    expect(page.locator(".assistant .text")).to_have_text(["Loyal love."])
    opened = page.locator("#thread pre:visible")
    expect(opened).to_have_count(0)

    for index in (0, 1, 3, 4):
        folds.nth(index).click()
    assert opened.all_inner_texts() == [
        '{\n  "word": "חֶסֶד",\n  "half": "\\ud800"\n}',
        "*loyal* <love>\n  2*3*4",
        "{oops",
        '{\n  "times": 248\n}',
    ]


@pytest.mark.live
def test_a_conversation_is_found_by_its_chapter(page, db, two):
    db.chats.create_thread("No condemnation", "t", "romans/8")
    page.goto("#")
    page.get_by_role("searchbox").fill("Romans 8")
    expect(page.locator(".hit")).to_have_text(["No condemnation About Romans 8"])
    page.locator(".hit").click()
    expect(heading(page)).to_have_text("No condemnation")


@pytest.mark.live
def test_a_search_finds_a_follow_up_and_says_that_it_passes_over_tool_calls(page, db):
    call = {"type": "function_call", "call_id": "1", "name": "f", "arguments": '"Melchizedek"'}
    turns = [ChatMessage.from_openai(call), ChatMessage("assistant", "So", follow_ups=["Salem?"])]
    db.sessions.save(ChatSession(id="t", messages=turns))
    page.goto("#")
    page.get_by_role("searchbox").fill("Melchizedek")
    expect(page.get_by_text("No title, chapter or message holds that text")).to_be_visible()
    expect(page.get_by_text("Tool calls, their results and other folded items")).to_be_visible()

    page.get_by_role("searchbox").fill("salem")
    page.locator(".hit").click()
    expect(page.locator("#thread button mark")).to_have_text("Salem")
