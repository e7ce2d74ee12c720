"""When the file is locked or an answer is lost, the page tells the truth and loses nothing."""

import pytest
from playwright.sync_api import expect

from amicus import limits
from tests.web.parts import (
    alerts,
    box,
    browser_storage,
    button,
    heading,
    lose_answer,
    messages,
    on_writes,
    switch_to,
    titles,
)
from tests.web.servers import AS_OF

pytestmark = pytest.mark.live


def contents(db, thread_id):
    return [message.content for message in db.chats.list_messages(thread_id)]


def test_messages_that_meet_a_lock_come_back_apart_for_another_try(page, db, app, two):
    page.goto("#thread=grace")
    box(page).focus()
    app.execute("BEGIN IMMEDIATE")
    page.keyboard.type("first\nsecond\nthi")
    expect(page.locator("#outbox li")).to_have_text(["first", "second"])
    expect(alerts(page)).to_contain_text("The message was not added")
    expect(alerts(page)).to_contain_text("locked by another program")
    page.keyboard.type("rd")
    expect(box(page)).to_have_value("first\nsecond\nthird")

    app.execute("ROLLBACK")
    button(page, "Add").click()
    expect(messages(page)).to_have_count(2)
    expect(alerts(page)).to_be_hidden()
    assert contents(db, "grace")[1:] == ["first\nsecond\nthird"]


def test_a_message_refused_after_leaving_its_thread_is_that_threads_draft(page, app, two):
    page.goto("#thread=grace")
    app.execute("BEGIN IMMEDIATE")
    box(page).fill("For grace")
    box(page).press("Enter")
    switch_to(page, "Exodus")
    expect(alerts(page)).to_be_visible()
    expect(box(page)).to_have_value("")
    switch_to(page, "Grace")
    expect(box(page)).to_have_value("For grace")


@pytest.mark.parametrize("address", ["#thread=grace", "#new"])
def test_a_message_whose_answer_is_lost_is_stored_once_and_not_called_lost(page, db, two, address):
    page.goto(address)
    on_writes(page, lose_answer)
    box(page).fill("Only once")
    box(page).press("Enter")
    expect(alerts(page)).to_contain_text("The message is not confirmed yet")
    expect(box(page)).to_have_value("")

    page.unroute_all(behavior="wait")
    expect(alerts(page)).to_be_hidden()
    expect(messages(page).last).to_have_text("Only once")
    assert len([hit for hit in db.chats.search("Only once") if hit.message_id]) == 1


def test_a_message_on_its_way_survives_a_reload(page, db, two):
    page.goto("#thread=grace")
    on_writes(page, lambda route: route.abort())
    box(page).fill("Patience")
    box(page).press("Enter")
    expect(alerts(page)).to_be_visible()
    page.reload()
    expect(page.locator("#outbox")).to_have_text("Patience")
    page.unroute_all(behavior="wait")
    expect(messages(page)).to_have_text(["What is χάρις?", "Patience"])
    assert browser_storage(page) == []


def test_other_changes_whose_answer_is_lost_are_not_called_failures(page, db, two):
    page.goto("#thread=grace")
    on_writes(page, lose_answer)
    button(page, "Pin").click()
    expect(alerts(page)).to_contain_text("“Grace” may not have been pinned")
    expect(button(page, "Unpin")).to_be_visible()
    button(page, "Dismiss").click()

    page.unroute_all(behavior="wait")
    fates = iter([lose_answer, lambda route: route.continue_()])
    on_writes(page, lambda route: next(fates)(route))
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_role("heading", name="Your conversations")).to_be_visible()
    expect(titles(page)).to_have_text(["Exodus"])
    expect(alerts(page)).to_be_hidden()


def test_a_rename_that_fails_keeps_the_typed_title(page, app, two):
    page.goto("#thread=grace")
    button(page, "Rename").click()
    app.execute("BEGIN IMMEDIATE")
    page.keyboard.type("Sola gratia\n")
    dialog = page.get_by_role("dialog")
    expect(alerts(dialog)).to_contain_text("“Grace” was not renamed")
    expect(dialog.get_by_role("textbox")).to_have_value("Sola gratia")

    app.execute("ROLLBACK")
    page.keyboard.press("Enter")
    expect(heading(page)).to_have_text("Sola gratia")
    expect(dialog).to_be_hidden()


def test_a_switch_that_fails_goes_back_and_keeps_its_error(page, db, app, studied):
    page.goto("#profile")
    tradition = page.get_by_role("switch", name="Tradition")
    expect(tradition).to_be_checked()
    app.execute("BEGIN IMMEDIATE")
    tradition.click()
    assert not tradition.is_checked()
    expect(alerts(page)).to_contain_text("The switch “Tradition” was not changed")
    expect(tradition).to_be_checked()

    app.execute("ROLLBACK")
    page.get_by_role("switch", name="Journeys").click()
    expect(page.locator("#profile")).not_to_have_attribute("aria-busy", "true")
    expect(alerts(page)).to_contain_text("Tradition")
    tradition.click()
    expect(alerts(page)).to_be_hidden()
    assert set(db.profile.inspect(AS_OF).hidden_sections) == {"tradition", "journeys"}


def test_switches_move_at_once_and_apply_in_order(page, db, studied):
    page.goto("#profile")
    held = []
    on_writes(page, held.append)
    names = ["Reading so far", "Recent focus", "Scholars", "Tradition", "Journeys", "Where you are"]
    switches = [page.get_by_role("switch", name=name) for name in names]
    for switch in [*switches, switches[2]]:
        switch.click()
    wanted = [False, False, True, False, False, False]
    assert [switch.is_checked() for switch in switches] == wanted
    (first,) = held

    first.continue_()
    expect(page.get_by_role("region", name=names[0])).to_contain_text("Hidden by you")
    assert [switch.is_checked() for switch in switches] == wanted
    on_writes(page, lambda route: route.continue_())
    held[1].continue_()
    expect(page.locator("#profile")).not_to_have_attribute("aria-busy", "true")
    assert [switch.is_checked() for switch in switches] == wanted
    hidden = set(db.profile.inspect(AS_OF).hidden_sections)
    assert hidden == {"baseline", "focus", "tradition", "journeys", "position"}


def test_a_message_over_the_request_limit_is_refused_in_words(page, db, two):
    page.goto("#thread=grace")
    expect(box(page)).to_be_visible()
    # Sent while hidden, so that Chromium need not lay out megabytes of text.
    box(page).evaluate(
        """(box, size) => {
            box.hidden = true;
            box.value = "x".repeat(size);
            box.form.requestSubmit();
        }""",
        limits.REQUEST_BYTES,
    )
    expect(alerts(page)).to_contain_text(["over the limit of 8 MiB", "The draft was not saved"])
    assert len(db.chats.list_messages("grace")) == 1


def test_the_page_says_when_the_server_is_gone_and_recovers(page, command, serve, path, db, two):
    page.goto("#thread=grace")
    expect(messages(page)).to_have_count(1)
    command.stop()
    expect(page.get_by_role("alert")).to_contain_text("is amicus ui still running?")
    db.chats.append_message("grace", "assistant", "Meanwhile")
    serve(path, command.port)
    expect(messages(page).last).to_have_text("Meanwhile")
    expect(page.get_by_role("alert")).to_be_hidden()
