"""The conversations view, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from amicus import ChatMessage, ChatSession, Citation
from tests.web.parts import (
    PHONE,
    add_threads,
    alerts,
    arrived,
    box,
    browser_storage,
    button,
    heading,
    messages,
    switch_to,
    titles,
)

pytestmark = pytest.mark.live


def test_a_new_chat_is_titled_by_its_first_message_and_survives_a_reload(page, db):
    page.goto("#")
    expect(page.get_by_text("No conversations yet")).to_be_visible()
    button(page, "New Chat").click()
    expect(box(page)).to_be_focused()

    page.keyboard.type("Why Job?")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("And why Uz?")
    page.keyboard.press("Enter")
    expect(heading(page)).to_have_text("Why Job? And why Uz?")
    expect(titles(page)).to_have_text(["Why Job? And why Uz?"])
    expect(box(page)).to_be_focused()
    expect(box(page)).to_have_value("")

    page.reload()
    expect(heading(page)).to_have_text("Why Job? And why Uz?")
    expect(messages(page)).to_have_text(["Why Job? And why Uz?"])
    expect(box(page)).to_have_value("")
    (thread,) = db.chats.list_threads()
    stored = [(each.role, each.content) for each in db.chats.list_messages(thread.thread_id)]
    assert stored == [("user", "Why Job?\nAnd why Uz?")]
    assert db.usage.today() == 0


def test_a_new_chat_is_stored_once_and_only_with_a_message(page, db, two):
    page.goto("#")
    button(page, "New Chat").dblclick()
    page.keyboard.type("Not yet")
    switch_to(page, "Grace")
    assert len(db.chats.list_threads()) == 2

    button(page, "New Chat").dblclick()
    expect(box(page)).to_have_value("Not yet")
    page.keyboard.type("\nNow\nAnd a draft")
    expect(messages(page)).to_have_text(["Not yet", "Now"])
    expect(box(page)).to_have_value("And a draft")
    assert [thread.title for thread in db.chats.list_threads()] == ["Not yet", "Exodus", "Grace"]
    button(page, "New Chat").click()
    expect(box(page)).to_have_value("")


def test_what_a_person_typed_is_shown_as_they_typed_it(page, db):
    typed = ["Is 7*7*10 the number?", "3. a\n7. b\n12. c", "#", "  _so_\n\n> \\* &amp; `x`\nשָׁלוֹם"]
    db.sessions.save(ChatSession(id="t", messages=[ChatMessage("user", text) for text in typed]))
    db.chats.append_message("t", "assistant", "3. Light\n7. Waters\n12. Grass: 7*7*10, *good*")
    page.goto("#thread=t")
    expect(messages(page)).to_have_count(5)
    assert page.locator(".user .text").all_inner_texts() == typed
    verses = page.locator(".assistant li")
    assert verses.evaluate_all("all => all.map((each) => each.value)") == [3, 7, 12]
    expect(verses.last).to_have_text("Grass: 7*7*10, good")


def test_the_formulas_of_an_answer_are_shown_as_written(page, db, two):
    formulas = [r"\(\{1,2\}\)", r"$$a \\ b$$", "\\[\n  a_1 * b_1 \\\\\n- c * d\n=\n\\]"]
    db.chats.append_message("grace", "assistant", "**So** {} and {}\n{}".format(*formulas))
    page.goto("#thread=grace")
    expect(page.locator(".assistant strong")).to_have_text("So")
    assert messages(page).last.inner_text() == "So {} and {}\n\n{}".format(*formulas)


def test_a_draft_is_saved_500_ms_after_the_last_key(page, two):
    page.clock.install(time=0)
    page.goto("#thread=grace")
    expect(box(page)).to_be_visible()
    page.clock.pause_at(3600)
    box(page).fill("Half")
    page.clock.run_for(400)
    box(page).fill("Half a thought")
    page.clock.run_for(499)
    assert browser_storage(page) == []
    page.clock.run_for(1)
    assert browser_storage(page) == ["Half a thought"]


def test_each_thread_keeps_its_own_draft_across_a_switch_and_a_reload(page, two):
    page.goto("#thread=grace")
    box(page).fill("About grace")
    switch_to(page, "Exodus")
    expect(messages(page)).to_have_text(["Who was Jethro?"])
    expect(box(page)).to_have_value("")
    box(page).fill("About Moses")

    page.reload()
    expect(box(page)).to_have_value("About Moses")
    expect(page.locator("#threads [aria-current] .title")).to_have_text("Exodus")
    page.go_back()
    expect(messages(page)).to_have_text(["What is χάρις?"])
    expect(box(page)).to_have_value("About grace")


def test_pinning_moves_a_thread_to_the_top_and_unpinning_moves_it_back(page, db, two):
    page.goto("#thread=grace")
    expect(titles(page)).to_have_text(["Exodus", "Grace"])
    button(page, "Pin").click()
    expect(titles(page)).to_have_text(["Grace", "Exodus"])
    assert db.chats.get_thread("grace").pinned
    expect(button(page, "Unpin")).to_be_focused()
    page.keyboard.press("Enter")
    expect(titles(page)).to_have_text(["Exodus", "Grace"])


def test_rename_can_be_cancelled_and_saved(page, db, two):
    page.goto("#thread=grace")
    button(page, "Rename").click()
    page.keyboard.type("Never mind")
    page.keyboard.press("Escape")
    button(page, "Rename").click()
    expect(page.get_by_role("textbox", name="Title")).to_have_value("Grace")
    page.keyboard.type("Sola gratia")
    page.keyboard.press("Enter")
    expect(titles(page)).to_have_text(["Exodus", "Sola gratia"])
    expect(heading(page)).to_have_text("Sola gratia")
    assert db.chats.get_thread("grace").title == "Sola gratia"


def test_search_leads_to_the_message_even_far_back_in_a_long_thread(page, db, two):
    later = [ChatMessage("assistant", f"Reply {number}") for number in range(250)]
    db.sessions.save(ChatSession(id="grace", messages=later))
    page.goto("#")
    search = page.get_by_role("searchbox")
    search.fill("ΧΆΡΙΣ")
    expect(page.locator(".snippet")).to_have_text(["What is χάρις?"])
    page.locator(".hit").click()
    expect(page.locator(".found")).to_contain_text("What is χάρις?")
    expect(page.locator(".found")).to_be_in_viewport()

    search.fill("100%")
    expect(page.get_by_text("No title, chapter or message holds that text")).to_be_visible()
    search.fill("")
    expect(titles(page)).to_have_text(["Grace", "Exodus"])


def test_a_long_thread_opens_at_its_end_and_shows_earlier_messages_on_request(page, db):
    replies = [ChatMessage("assistant", f"Reply {number}") for number in range(250)]
    db.sessions.save(ChatSession(id="long", messages=replies))
    page.goto("#thread=long")
    expect(messages(page)).to_have_count(200)
    expect(messages(page).last).to_be_in_viewport()
    button(page, "Show earlier messages (50)").click()
    expect(messages(page)).to_have_count(250)
    expect(page.get_by_text("Reply 50", exact=True)).to_be_in_viewport()


def test_export_downloads_the_thread_as_markdown(page, db, two):
    db.chats.rename("grace", "John 3/16 λόγος")
    page.goto("#thread=grace")
    with page.expect_download() as download:
        button(page, "Export").click()
    assert re.fullmatch(r"John 3-16 λόγος \w+\.md", download.value.suggested_filename)
    assert download.value.path().read_text("utf-8") == db.sessions.export_markdown("grace")


def test_delete_asks_first_and_takes_the_draft_with_it(page, db, two):
    page.goto("#thread=grace")
    box(page).fill("Something private")
    expect(page.get_by_text("Draft kept until this tab closes")).to_be_visible()
    dialog = page.get_by_role("dialog")

    button(page, "Delete").click()
    expect(dialog).to_contain_text("“Grace”")
    button(dialog, "Cancel").click()
    page.reload()
    expect(box(page)).to_have_value("Something private")
    assert db.chats.get_thread("grace")

    button(page, "Delete").click()
    button(dialog, "Delete").click()
    expect(page.get_by_role("heading", name="Your conversations")).to_be_visible()
    expect(titles(page)).to_have_text(["Exodus"])
    assert db.chats.get_thread("grace") is None
    assert browser_storage(page) == []


def test_delete_says_while_the_wipe_is_pending_and_finishes_it_later(page, path, db, app, two):
    db.close()
    page.clock.install()
    page.goto("#thread=exodus")
    app.execute("BEGIN")
    app.execute("SELECT * FROM amicus_messages")
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(titles(page)).to_have_text(["Grace"])
    pending = page.get_by_text("The wipe is pending")
    expect(pending).to_be_visible()
    button(page, "Try now").click()
    expect(alerts(page)).to_contain_text("another program still has the file open")

    app.close()
    page.clock.fast_forward(10_000)
    expect(pending).to_be_hidden()
    expect(alerts(page)).to_be_hidden()
    assert not [file for file in path.parent.iterdir() if b"Jethro" in file.read_bytes()]


def test_what_a_harness_writes_appears_without_a_reload_or_disturbing_the_draft(page, db, two):
    page.goto("#thread=grace")
    box(page).fill("Still typing")
    source = Citation("section_panel:calvin", "section_panel", "Calvin on Romans 3")
    reply = ChatMessage("assistant", "A **gift**", citations=[source], follow_ups=["To whom?"])
    prompt = ChatMessage("system", "Be brief.")
    db.sessions.save(ChatSession(id="grace", messages=[prompt, reply], model="m1", provider="p1"))

    expect(page.locator(".assistant strong")).to_have_text("gift")
    expect(page.get_by_role("list", name="Sources")).to_have_text("Calvin on Romans 3")
    expect(page.get_by_title("Model")).to_have_text("m1")
    expect(page.get_by_title("Provider")).to_have_text("p1")
    expect(page.get_by_text("System message")).to_be_visible()
    expect(titles(page)).to_have_text(["Grace", "Exodus"])
    expect(box(page)).to_be_focused()

    grown = ChatMessage("assistant", "A gift, freely given.", message_id=reply.message_id)
    button(page, "To whom?").dblclick()
    expect(box(page)).to_have_value("Still typing\nTo whom?")
    db.sessions.save(ChatSession(id="grace", messages=[grown]))
    expect(page.locator(".assistant .text")).to_have_text(["A gift, freely given."])


def test_hostile_text_stays_text(page, db, url):
    title = '"><img src=x onerror="window.hit=1">'
    thread_id = '../"><b>?#&id=%2F'
    content = (
        "<script>window.hit=1</script> <img src=x onerror=window.hit=1>\n\n"
        "[run](javascript:window.hit=1) [data](data:text/html,hi) [own](/thread.md)\n\n"
        f"![picture]({url}&remote.png)"
    )
    sources = [Citation(title, title, title)]
    hostile = [
        ChatMessage(role, content, message_id=role + title, citations=sources, follow_ups=[title])
        for role in ("assistant", title)
    ]
    db.sessions.save(
        ChatSession(id=thread_id, title=title, messages=hostile, model=title, chapter_ref=title)
    )
    page.goto("#")
    switch_to(page, title)
    expect(messages(page).first).to_contain_text("<script>window.hit=1</script>")
    expect(messages(page).first).to_contain_text("[run](javascript:window.hit=1)")
    expect(messages(page).first.locator("a")).to_have_text(["picture"])
    page.get_by_role("searchbox").fill("<script>")
    expect(page.locator(".snippet")).to_contain_text("<script>")
    button(page, "Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text(title)
    expect(page.locator("body :is(img, script, [onerror])")).to_have_count(0)
    assert page.evaluate("window.hit") is None


def test_each_enter_adds_its_own_message_while_an_earlier_one_waits(page, db, two):
    before = len(db.chats.list_messages("grace"))
    page.goto("#thread=grace")
    box(page).focus()
    held = []
    page.route("**/thread?id=grace", lambda route: held.append(route), times=1)
    page.keyboard.type("one\n\ntwo\nthree\nunsent")
    arrived(page, held).pop().continue_()
    expect(messages(page).last).to_have_text("three")
    expect(box(page)).to_have_value("unsent")
    assert [m.content for m in db.chats.list_messages("grace")[before:]] == ["one", "two", "three"]


def test_of_5000_threads_only_those_scrolled_to_are_loaded(page, app):
    add_threads(app, 5000)
    page.goto("#")
    expect(titles(page)).to_have_count(100)
    page.locator("#threads").evaluate("list => list.scrollTop = list.scrollHeight")
    expect(titles(page)).to_have_count(200)
    expect(titles(page).last).to_have_text("Thread 199")
    page.get_by_role("searchbox").fill("thread 4999")
    expect(titles(page)).to_have_text(["Thread 4999"])


def test_a_thread_is_opened_and_answered_by_keyboard_alone(page, two):
    page.goto("#")
    expect(titles(page)).to_have_count(2)
    for key in ["Tab"] * 7 + ["ArrowDown", "Enter"]:
        page.keyboard.press(key)
    expect(heading(page)).to_have_text("Grace")
    for key in ["Tab"] * 5:
        page.keyboard.press(key)
    page.keyboard.type("Amen\n")
    expect(messages(page).last).to_have_text("Amen")


def test_at_phone_width_the_list_and_the_thread_take_turns(page, db, two):
    db.chats.append_message("grace", "assistant", f"{'w' * 3000}\n\n```\n{'w' * 300}\n```")
    page.set_viewport_size(PHONE)
    page.goto("#")
    switch_to(page, "Grace")
    expect(page.get_by_role("searchbox")).to_be_hidden()
    expect(page.locator(".message pre")).to_be_in_viewport()
    expect(button(page, "Delete")).to_be_in_viewport(ratio=1)
    expect(button(page, "Add")).to_be_in_viewport(ratio=1)
    assert page.locator("#thread").evaluate("pane => pane.scrollWidth") <= 360
    page.get_by_role("link", name="Back to the list").click()
    expect(titles(page).first).to_be_visible()
