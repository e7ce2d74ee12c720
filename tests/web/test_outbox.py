"""A message that is not in the file yet is shown whole, truly labelled, and never lost silently."""

import pytest
from playwright.sync_api import Error, expect

from amicus import limits
from tests.web.parts import (
    PHONE,
    add,
    alerts,
    arrived,
    box,
    browser_storage,
    button,
    contents,
    heading,
    lose_answer,
    messages,
    on_writes,
    switch_to,
    titles,
    waiting,
)

pytestmark = pytest.mark.live

LONG = "A first line.\n" + "And so on, " * 100 + "\nto the end."


def text_of(item):
    return item.get_by_role("textbox")


def open_and_stop(page, command):
    page.goto("#thread=grace")
    expect(messages(page)).to_have_count(1)
    expect(titles(page)).to_have_count(2)
    command.stop()


def stay_when_warned(page):
    with page.expect_event("dialog") as warning:
        page.close(run_before_unload=True)
    assert warning.value.type == "beforeunload"
    warning.value.dismiss()


def close_unwarned(page):
    page.on("dialog", lambda warning: warning.dismiss())
    with page.expect_event("close"):
        page.close(run_before_unload=True)


def test_messages_that_meet_a_lock_wait_apart_and_are_stored_in_order(page, db, app, two):
    page.goto("#thread=grace")
    expect(messages(page)).to_have_count(1)
    box(page).focus()
    app.execute("BEGIN IMMEDIATE")
    page.keyboard.type("first\nsecond\nthi")
    first, second = waiting(page).first, waiting(page).last
    expect(first).to_contain_text("locked by another program")
    expect(first).to_contain_text("Not added to “Grace”")
    expect(second).to_contain_text("Not added to “Grace”: it follows an earlier one")
    page.keyboard.type("rd")
    expect(box(page)).to_have_value("third")

    switch_to(page, "Exodus")
    expect(box(page)).to_have_value("")
    expect(text_of(second)).to_have_value("second")
    app.execute("ROLLBACK")
    expect(page.locator("#outbox")).to_be_hidden()
    assert contents(db, "grace")[1:] == ["first", "second"]


@pytest.mark.parametrize("address", ["#thread=grace", "#new"])
def test_a_message_whose_answer_is_lost_is_stored_once_and_not_called_lost(page, db, two, address):
    page.goto(address)
    on_writes(page, lose_answer)
    add(page, "Only once")
    expect(waiting(page)).to_contain_text("May not have been added")
    expect(box(page)).to_have_value("")

    page.unroute_all(behavior="wait")
    expect(alerts(page)).to_be_hidden()
    expect(messages(page).last).to_have_text("Only once")
    assert len([hit for hit in db.chats.search("Only once") if hit.message_id]) == 1


def test_a_message_on_its_way_survives_a_reload(page, two):
    page.goto("#thread=grace")
    on_writes(page, lambda route: route.abort())
    add(page, "Patience")
    expect(waiting(page)).to_be_visible()
    page.on("dialog", lambda warning: warning.accept())
    page.reload()
    expect(text_of(waiting(page))).to_have_value("Patience")
    page.unroute_all(behavior="wait")
    expect(messages(page)).to_have_text(["What is χάρις?", "Patience"])
    assert browser_storage(page) == []


def test_a_message_withdrawn_too_late_is_said_to_be_added(page, two):
    page.goto("#thread=grace")
    held = []
    on_writes(page, held.append)
    add(page, "Too late")
    expect(waiting(page)).to_be_visible()
    (sent,) = arrived(page, held)
    button(page, "Withdraw").click()
    sent.continue_()
    expect(alerts(page)).to_contain_text("was added just before you edited or withdrew it")
    expect(messages(page).last).to_have_text("Too late")


def test_closing_the_tab_warns_until_the_waiting_message_is_withdrawn(page, command, two):
    open_and_stop(page, command)
    add(page, "Unsent")
    expect(waiting(page)).to_contain_text("Not added to “Grace” yet: the server does not answer")
    stay_when_warned(page)

    button(page, "Withdraw").click()
    assert browser_storage(page) == []
    close_unwarned(page)


def test_two_new_chats_begun_while_the_server_is_down_stay_two(page, command, serve, path, db, two):
    open_and_stop(page, command)
    for texts in (["One", "More of one"], ["Two"]):
        button(page, "New Chat").click()
        expect(page.get_by_role("heading", name="New Chat")).to_be_visible()
        for text in texts:
            add(page, text)
    expect(waiting(page).last).to_contain_text("Not added to a new chat")

    serve(path, command.port)
    expect(heading(page)).to_have_text("Two")
    expect(titles(page)).to_have_count(4)
    expect(alerts(page)).to_have_count(0)
    stored = sorted(contents(db, thread.thread_id) for thread in db.chats.list_threads()[:2])
    assert stored == [["One", "More of one"], ["Two"]]


def test_a_message_for_a_server_that_moved_can_be_copied_edited_or_withdrawn(
    page, command, serve, path, db, two
):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    open_and_stop(page, command)
    add(page, "Never mind")
    add(page, LONG)
    serve(path)
    button(waiting(page).first, "Withdraw").click()
    expect(waiting(page)).to_contain_text("Not added to “Grace” yet: the server does not answer")
    button(page, "Copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == LONG

    button(page, "Edit").click()
    text_of(waiting(page)).fill("Shorter")
    serve(path, command.port)
    expect(page.locator("#notices")).to_be_empty()
    assert contents(db, "grace")[1:] == []
    button(waiting(page), "Add").click()
    expect(messages(page).last).to_have_text("Shorter")
    assert contents(db, "grace")[1:] == ["Shorter"]


def test_a_message_whose_conversation_was_deleted_stays_whole(page, command, serve, path, db, two):
    open_and_stop(page, command)
    add(page, LONG)
    db.chats.delete("grace")
    serve(path, command.port)
    expect(page.get_by_text("This conversation is no longer here")).to_be_visible()
    expect(waiting(page)).to_contain_text("Not added to “Grace”: that conversation was deleted")
    expect(text_of(waiting(page))).to_have_value(LONG)

    button(page, "Add to a new chat").click()
    expect(titles(page)).to_have_count(2)
    assert contents(db, db.chats.list_threads()[0].thread_id) == [LONG]


def test_a_message_over_the_request_limit_is_refused_in_words(page, db, two):
    page.goto("#thread=grace")
    expect(box(page)).to_be_visible()
    # Sent while hidden, so that Chromium need not lay out megabytes of text.
    box(page).evaluate(
        """(box, size) => {
            const waiting = document.getElementById("waiting").content.querySelector("textarea");
            box.hidden = waiting.hidden = true;
            box.value = "x".repeat(size);
            box.form.requestSubmit();
        }""",
        limits.REQUEST_BYTES,
    )
    expect(alerts(page)).to_contain_text(["would not outlast a reload", "over the limit of 8 MiB"])
    assert len(db.chats.list_messages("grace")) == 1


def test_the_browser_of_the_tests_never_reloads_by_itself(page, command, two):
    open_and_stop(page, command)
    with pytest.raises(Error, match="ERR_CONNECTION_REFUSED"):
        page.reload()
    with pytest.raises(Error, match="Timeout"):
        page.wait_for_event("request", lambda sent: sent.is_navigation_request(), timeout=2000)


def test_a_new_chat_begun_while_the_server_is_down_stays_one_across_a_reload(
    page, command, serve, path, db, two
):
    open_and_stop(page, command)
    button(page, "New Chat").click()
    expect(page.get_by_role("heading", name="New Chat")).to_be_visible()
    add(page, "First")
    expect(waiting(page)).to_contain_text("Not added to a new chat")
    with pytest.raises(Error, match="ERR_CONNECTION_REFUSED"):
        page.reload()

    serve(path, command.port)
    page.reload()
    expect(titles(page)).to_have_count(3)
    add(page, "Second")
    expect(messages(page)).to_have_text(["First", "Second"])
    assert [thread.title for thread in db.chats.list_threads()] == ["First", "Exodus", "Grace"]


def test_back_leads_to_the_new_chat_whose_first_message_waits(page, db, two):
    page.goto("#new")
    on_writes(page, lambda route: route.abort())
    add(page, "First")
    box(page).fill("Second")
    switch_to(page, "Grace")
    page.go_back()
    expect(box(page)).to_have_value("Second")
    box(page).press("Enter")
    expect(waiting(page)).to_have_count(2)
    page.unroute_all(behavior="wait")
    expect(messages(page)).to_have_text(["First", "Second"])
    assert len(db.chats.list_threads()) == 3


def test_a_new_chat_goes_on_after_its_first_message_is_withdrawn(page, command, serve, path, two):
    open_and_stop(page, command)
    button(page, "New Chat").click()
    expect(page.get_by_role("heading", name="New Chat")).to_be_visible()
    add(page, "Never mind")
    box(page).fill("Better")
    button(page, "Withdraw").click()
    expect(page.get_by_text("Draft kept until this tab closes")).to_be_visible()
    serve(path, command.port)
    expect(alerts(page)).to_have_count(0)
    box(page).press("Enter")
    expect(messages(page)).to_have_text(["Better"])


def test_drafts_whose_conversations_were_deleted_elsewhere_are_offered_for_a_new_chat(
    page, db, two
):
    page.goto("#thread=grace")
    box(page).fill("One")
    switch_to(page, "Exodus")
    box(page).fill("Two")
    db.chats.clear()
    expect(page.get_by_text("This conversation is no longer here")).to_be_visible()
    expect(alerts(page)).to_contain_text(["its conversation was deleted"] * 2)
    page.reload()
    expect(waiting(page)).to_have_count(2)
    texts = [text_of(item).input_value() for item in waiting(page).all()]
    assert (sorted(texts), db.chats.list_threads()) == (["One", "Two"], [])

    button(waiting(page).first, "Add to a new chat").click()
    expect(messages(page)).to_have_text(texts[:1])
    button(page, "Withdraw").click()
    assert browser_storage(page) == []


def test_a_draft_goes_with_a_delete_that_the_page_notices_before_it_is_answered(page, db, two):
    page.goto("#thread=grace")
    box(page).fill("Something private")
    held = []
    on_writes(page, held.append)
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    (delete,) = arrived(page, held)
    answer = delete.fetch()
    expect(page.get_by_text("This conversation is no longer here")).to_be_visible()
    delete.fulfill(response=answer)
    expect(page.get_by_role("heading", name="Your conversations")).to_be_visible()
    assert browser_storage(page) == []


def test_closing_the_tab_warns_while_any_conversation_has_a_draft(page, two):
    page.goto("#thread=grace")
    box(page).press_sequentially("Hm")
    stay_when_warned(page)
    switch_to(page, "Exodus")
    stay_when_warned(page)
    switch_to(page, "Grace")
    box(page).fill(" ")
    close_unwarned(page)


def test_at_phone_width_waiting_messages_are_counted_and_withdrawing_keeps_the_focus_near(
    page, command, two
):
    page.set_viewport_size(PHONE)
    open_and_stop(page, command)
    for text in ("One", "Two", "Three"):
        add(page, text)
    expect(page.get_by_text("3 messages are waiting")).to_be_in_viewport()

    for place, neighbour, count in [(1, "Three", "2 messages are"), (1, "One", "1 message is")]:
        button(waiting(page).nth(place), "Withdraw").press("Enter")
        expect(page.get_by_text(f"{count} waiting")).to_be_in_viewport()
        focused = page.locator("#outbox li:focus")
        expect(focused).to_be_in_viewport()
        expect(text_of(focused)).to_have_value(neighbour)
    button(page, "Withdraw").press("Enter")
    expect(box(page)).to_be_focused()
