"""The reader keeps their place, their selection and their focus."""

import pytest
from playwright.sync_api import expect

from amicus import ChatMessage, ChatSession
from tests.web.parts import (
    PHONE,
    add,
    add_threads,
    box,
    button,
    heading,
    messages,
    switch_to,
    titles,
)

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


def test_at_phone_width_a_conversation_has_a_way_back_while_the_server_is_down(page, command, two):
    page.set_viewport_size(PHONE)
    page.goto("#")
    expect(titles(page)).to_have_count(2)
    command.stop()
    page.get_by_role("link", name="Grace").click()
    expect(page.get_by_text("Waiting for amicus ui")).to_be_visible()
    page.get_by_role("link", name="Back to the list").click()
    expect(titles(page).first).to_be_visible()


@pytest.mark.parametrize("size", [{"width": 1280, "height": 720}, PHONE])
def test_the_list_stays_in_place_when_the_330th_conversation_is_deleted(page, app, size):
    add_threads(app, 400)
    page.set_viewport_size(size)
    page.goto("#")
    for count in (100, 200, 300):
        expect(titles(page)).to_have_count(count)
        page.locator("#threads").evaluate("list => list.scrollTop = list.scrollHeight")
    scroll_to(page, "Thread 329")
    before = page.locator("#threads").evaluate("list => list.scrollTop")
    switch_to(page, "Thread 329")
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_role("link", name="Thread 330")).to_be_focused()
    expect(titles(page)).to_have_count(399)
    assert page.locator("#threads").evaluate("list => list.scrollTop") == before


def test_a_hit_on_the_4th_of_3000_messages_loads_only_those_around_it(page, db):
    replies = [ChatMessage("assistant", f"Reply {number}.") for number in range(1, 3001)]
    db.sessions.save(ChatSession(id="long", title="Long", messages=replies))
    page.goto("#")
    page.get_by_role("searchbox").fill("Reply 4.")
    page.locator(".hit").click()
    expect(page.get_by_text("Reply 5.")).to_be_in_viewport()
    expect(messages(page)).to_have_count(200)

    button(page, "Show later messages (2,800)").click()
    expect(messages(page)).to_have_count(400)
    expect(page.get_by_text("Reply 200.")).to_be_in_viewport()
    button(page, "Go to the latest").click()
    expect(page.get_by_text("Reply 3000.")).to_be_in_viewport()

    page.locator(".hit").click()
    expect(page.locator(".found")).to_be_in_viewport()
    add(page, "Amen")
    expect(page.get_by_text("Amen")).to_be_in_viewport()
    expect(messages(page)).to_have_count(200)


def test_a_reader_who_scrolls_up_60_px_during_a_stream_stays_there(page, db, long):
    def stream(text):
        reply = ChatMessage("assistant", text, message_id="reply")
        db.sessions.save(ChatSession(id="long", messages=[reply]))

    stream("It begins")
    page.goto("#thread=long")
    expect(page.get_by_text("It begins")).to_be_in_viewport()
    top = page.locator("#thread").evaluate("pane => (pane.scrollTop -= 60)")
    stream("It begins" + "\n\nand goes on" * 20)
    expect(messages(page).last).to_contain_text("goes on")
    assert page.locator("#thread").evaluate("pane => pane.scrollTop") == pytest.approx(top, abs=1)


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


@pytest.mark.parametrize("search", ["", "Thread"])
def test_tab_leaves_a_long_list_for_the_conversation_and_the_list_stays_put(page, app, search):
    add_threads(app, 150)
    page.goto("#")
    page.get_by_role("searchbox").fill(search)
    expect(page.locator(".hit" if search else "#threads a")).to_have_count(100)
    for key in ["ArrowDown"] * 4 + ["Enter"]:
        page.keyboard.press(key)
    expect(heading(page)).to_have_text("Thread 3")
    page.get_by_role("link", name="Thread 3").first.press("Tab")
    expect(button(page, "Pin")).to_be_focused()

    page.get_by_role("link", name="Thread 1").first.press("Tab")  # Above the open one.
    expect(button(page, "Pin")).to_be_focused()
    assert page.locator("#threads").evaluate("list => list.scrollTop") == 0


def test_the_arrows_go_on_past_the_hundredth_conversation(page, app):
    add_threads(app, 150)
    page.goto("#")
    expect(titles(page)).to_have_count(100)
    page.get_by_role("searchbox").focus()
    for _ in range(100):
        page.keyboard.press("ArrowDown")
    expect(titles(page)).to_have_count(150)
    page.keyboard.press("ArrowDown")
    expect(page.get_by_role("link", name="Thread 100")).to_be_focused()


@pytest.mark.parametrize("count", [50, 500])
def test_a_message_added_after_an_early_hit_shows_after_a_reload(page, db, count):
    replies = [ChatMessage("assistant", f"Reply {number}.") for number in range(count)]
    db.sessions.save(ChatSession(id="long", title="Long", messages=replies))
    page.goto("#")
    page.get_by_role("searchbox").fill("Reply 4.")
    page.locator(".hit").click()
    expect(page.locator(".found")).to_be_in_viewport()
    add(page, "Amen")
    expect(messages(page).get_by_text("Amen")).to_be_in_viewport()
    page.reload()
    expect(messages(page).get_by_text("Amen")).to_be_in_viewport()


def test_go_to_the_latest_outlasts_a_reload(page, db, long):
    page.goto(f"#thread=long&message={db.chats.list_messages('long')[0].message_id}")
    button(page, "Go to the latest").click()
    expect(page.get_by_text("Reply 249")).to_be_in_viewport()
    page.reload()
    expect(page.get_by_text("Reply 249")).to_be_in_viewport()


def test_a_button_that_goes_when_pressed_leaves_the_focus_beside_it(page, long):
    page.goto("#thread=long")
    button(page, "Show earlier messages (50)").press("Enter")
    expect(messages(page)).to_have_count(250)
    expect(page.locator("article:focus")).to_contain_text("Reply 50")
