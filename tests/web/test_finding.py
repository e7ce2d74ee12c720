"""Search hits, sources and tool calls are shown where a reader can see them."""

from playwright.sync_api import expect

from amicus import ChatMessage, ChatSession, Citation
from tests.web.parts import messages


def test_a_hit_deep_in_a_message_is_marked_and_in_view(page, db):
    paragraphs = [f"Paragraph {number} says little." for number in range(1, 41)]
    paragraphs[30] = "There are **two** readings of ἀγάπη."
    paragraphs[2] = "Jacob’s well."
    reply = ChatMessage("assistant", "\n\n".join(paragraphs))
    db.sessions.save(ChatSession(id="t", title="Long", messages=[reply]))
    page.goto("/")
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


def test_a_marker_shows_as_its_sources_label_and_a_label_can_be_found(page, db):
    sources = [
        Citation("section_panel:romans-9-s1-mac", "section_panel", "MacArthur on *Romans* 9"),
        Citation("word_study:_hesed_", "word_study", "<b>Hesed</b>"),
        Citation("unmarked", "section_panel", "Calvin"),
    ]
    text = "Mercy [section_panel:romans-9-s1-mac], love [CITE:word_study:_hesed_](sic) [so]."
    db.sessions.save(ChatSession(messages=[ChatMessage("assistant", text, citations=sources)]))
    page.goto("/")
    page.get_by_role("searchbox").fill("calvin")
    page.locator(".hit").click()
    shown = "Mercy [MacArthur on *Romans* 9], love [<b>Hesed</b>](sic) [so]."
    expect(messages(page)).to_have_text(shown)
    expect(page.get_by_role("list", name="Sources").locator("mark")).to_have_text("Calvin")
