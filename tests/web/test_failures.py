"""When a change meets a lock or its answer is lost, the page tells the truth."""

import pytest
from playwright.sync_api import expect

from tests.web.parts import (
    alerts,
    arrived,
    button,
    heading,
    lose_answer,
    messages,
    on_writes,
    titles,
)
from tests.web.servers import AS_OF

pytestmark = pytest.mark.live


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
    (first,) = arrived(page, held)

    first.continue_()
    expect(page.get_by_role("region", name=names[0])).to_contain_text("Hidden by you")
    assert [switch.is_checked() for switch in switches] == wanted
    _, second = arrived(page, held, 2)
    on_writes(page, lambda route: route.continue_())
    second.continue_()
    expect(page.locator("#profile")).not_to_have_attribute("aria-busy", "true")
    assert [switch.is_checked() for switch in switches] == wanted
    hidden = set(db.profile.inspect(AS_OF).hidden_sections)
    assert hidden == {"baseline", "focus", "tradition", "journeys", "position"}


def test_the_page_says_when_the_server_is_gone_and_recovers(page, command, serve, path, db, two):
    page.goto("#thread=grace")
    expect(messages(page)).to_have_count(1)
    command.stop()
    expect(page.get_by_role("alert")).to_contain_text("is amicus ui still running?")
    db.chats.append_message("grace", "assistant", "Meanwhile")
    serve(path, command.port)
    expect(messages(page).last).to_have_text("Meanwhile")
    expect(page.get_by_role("alert")).to_be_hidden()
