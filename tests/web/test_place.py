"""The reader keeps their place, their selection and their focus."""

import pytest
from playwright.sync_api import expect

from amicus import ChatMessage, ChatSession
from tests.web.parts import PHONE, box, button, heading, messages, switch_to, titles

pytestmark = pytest.mark.live


@pytest.fixture
def long(db, two):
    replies = [
        ChatMessage("assistant", f"Reply {number}", follow_ups=[f"Why {number}?", f"How {number}?"])
        for number in range(250)
    ]
    db.sessions.save(ChatSession(id="long", title="Long", messages=replies))


def scroll_to(page, text):
    """Returns a function that tells how far down the window the text is."""
    found = page.get_by_text(text, exact=True)
    found.evaluate("element => element.scrollIntoView({ block: 'center' })")
    return lambda: found.bounding_box()["y"]


def test_the_place_is_kept_across_other_views_and_other_threads(page, db, long):
    page.goto("#thread=long")
    height = scroll_to(page, "Reply 100")
    before = height()
    page.get_by_role("link", name="Usage").click()
    expect(page.get_by_role("heading", name="Your usage")).to_be_visible()
    db.chats.append_message("long", "assistant", "Meanwhile")
    page.get_by_role("link", name="Conversations").click()
    expect(messages(page).last).to_have_text("Meanwhile")
    assert height() == pytest.approx(before, abs=1)

    switch_to(page, "Grace")
    switch_to(page, "Long")
    assert height() == pytest.approx(before, abs=1)


def test_a_new_turn_takes_no_message_from_the_top_and_is_followed_only_from_the_end(page, db, long):
    page.goto("#thread=long")
    height = scroll_to(page, "Reply 50")
    before = height()
    db.chats.append_message("long", "assistant", "One more")
    expect(messages(page)).to_have_count(201)
    assert height() == pytest.approx(before, abs=1)

    scroll_to(page, "One more")
    db.chats.append_message("long", "assistant", "And\n\n" * 30 + "another")
    expect(page.get_by_text("another", exact=True)).to_be_in_viewport()

    box(page).fill("A tall draft\n" * 10)
    db.chats.append_message("long", "assistant", "The last")
    expect(page.get_by_text("The last", exact=True)).to_be_in_viewport()


@pytest.mark.parametrize("start", ["In the beginning was", "1. In the beginning was"])
def test_a_selection_stays_while_a_reply_streams(page, db, two, start):
    def stream(text):
        reply = ChatMessage("assistant", text, message_id="reply")
        db.sessions.save(ChatSession(id="grace", messages=[reply]))

    stream(f"{start} the **Wo")
    page.goto("#thread=grace")
    page.locator(".assistant .text p").evaluate(
        "({ firstChild: text }) => getSelection().setBaseAndExtent(text, 7, text, 16)"
    )
    stream(f"{start} the **Word**.\n\n2. And the Word was with God.")
    expect(messages(page).last).to_contain_text("with God")
    assert page.evaluate("getSelection().toString()") == "beginning"


def test_tab_passes_over_earlier_follow_ups_and_the_arrows_reach_them(page, long):
    page.goto("#thread=long")
    button(page, "Delete").focus()
    for name in ("Show earlier messages (50)", "Why 249?", "How 249?"):
        page.keyboard.press("Tab")
        expect(button(page, name)).to_be_focused()
    page.keyboard.press("Tab")
    expect(box(page)).to_be_focused()

    for key in ("Shift+Tab", "ArrowLeft", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(box(page)).to_have_value("How 248?")


def test_at_phone_width_the_focus_follows_into_a_thread_and_back(page, two):
    page.set_viewport_size(PHONE)
    page.goto("#")
    back = page.get_by_role("link", name="Back to the list")
    for leave in (back.click, page.go_back):
        switch_to(page, "Grace")
        expect(heading(page)).to_be_focused()
        leave()
        expect(page.get_by_role("link", name="Grace")).to_be_focused()

    button(page, "New Chat").click()
    expect(box(page)).to_be_focused()
    back.click()
    expect(page.get_by_role("link", name="Exodus")).to_be_focused()


def test_at_phone_width_every_control_has_room_for_a_finger(page, db, two, studied):
    turn = [ChatMessage("system", "Be brief."), ChatMessage("assistant", "So", follow_ups=["?"])]
    db.sessions.save(ChatSession(id="grace", messages=turn))
    page.set_viewport_size(PHONE)
    for address, part in [
        ("#", titles(page)),
        ("#thread=grace", messages(page)),
        ("#profile", page.get_by_role("switch")),
    ]:
        page.goto(address)
        expect(part.first).to_be_visible()
        small = page.locator(":is(a, button, input, textarea, summary):visible").evaluate_all(
            """all => all.filter((each) => Math.min(each.offsetWidth, each.offsetHeight) < 44)
                         .map((each) => each.outerHTML)"""
        )
        assert small == []
