"""The profile view, in Chromium."""

import pytest
from playwright.sync_api import expect

from amicus import times
from tests.web.parts import button
from tests.web.servers import AS_OF

pytestmark = pytest.mark.live


def stored_prose(app):
    return [prose for (prose,) in app.execute("SELECT profile_prose FROM partner_profile_cache")]


def verdict(page):
    return page.get_by_role("region", name="What the app would send").locator("h2")


def test_the_profile_shows_its_prose_evidence_charts_and_signals(page, db, app, studied):
    profile = db.profile.generate(force=True, as_of="2026-03-20T09:00:00Z")
    page.goto("#")
    page.get_by_role("link", name="Profile").click()
    assert [page.locator("#prose").text_content()] == stored_prose(app)
    expect(page.get_by_text(f"{profile.token_count} of 200 tokens")).to_be_visible()
    expect(page.get_by_text("Generated 3 hours ago")).to_be_visible()
    expect(page.get_by_role("region", name="Scholars")).to_contain_text("Calvin opened 12 times")
    journeys = page.get_by_role("region", name="Journeys")
    expect(journeys).to_contain_text("Absent: the rule is not met")
    expect(journeys).to_contain_text("none completed; none in progress")

    genres = page.get_by_role("figure", name="Genres")
    expect(genres.locator("dd")).to_have_text(["75%", "25%"])
    long, short = (bar.bounding_box()["width"] for bar in genres.locator("rect").all())
    assert round(long / short) == 3
    expect(page.get_by_role("figure", name="Traditions").locator("dt")).to_have_text(["Reformed"])

    signals = page.get_by_text('"total_chapters_read": 8')
    expect(signals).to_be_hidden()
    page.get_by_text("Raw signals").click()
    expect(signals).to_be_visible()


def test_a_switch_keeps_its_sentence_out_of_what_is_sent(page, db, app, studied):
    page.goto("#profile")
    switch = page.get_by_role("switch", name="Scholars")
    expect(page.locator("#prose")).to_contain_text("Calvin")
    switch.click()
    expect(switch).not_to_be_checked()
    expect(switch).to_be_focused()
    expect(page.locator("#prose")).not_to_contain_text("Calvin")
    expect(page.get_by_role("region", name="Scholars")).to_contain_text("Hidden by you")
    assert stored_prose(app) == [page.locator("#prose").text_content()]

    page.reload()
    expect(switch).not_to_be_checked()
    switch.press("Space")
    expect(page.locator("#prose")).to_contain_text("Calvin")
    assert db.profile.inspect(AS_OF).hidden_sections == ()


def test_regenerate_stores_a_new_profile(page, db, studied):
    db.profile.generate(force=True, as_of="2026-03-18T12:00:00Z")
    page.goto("#profile")
    expect(page.get_by_text("Generated 2 days ago")).to_be_visible()
    page.get_by_role("button", name="Regenerate").click()
    expect(page.get_by_text("Generated just now")).to_be_visible()
    assert db.profile.inspect(AS_OF).generated_at == times.parse(AS_OF)


def test_clear_asks_first_and_looking_does_not_bring_the_profile_back(page, db, app, studied):
    prose = db.profile.generate(force=True, as_of=AS_OF).prose
    page.goto("#profile")
    clear = page.get_by_role("main").get_by_role("button", name="Clear")
    clear.click()
    expect(page.get_by_role("dialog")).to_contain_text("is made again when it is next needed")
    page.get_by_role("button", name="Cancel").click()
    page.reload()
    expect(page.get_by_text("Generated just now")).to_be_visible()
    assert stored_prose(app) == [prose]

    clear.click()
    page.get_by_role("dialog").get_by_role("button", name="Clear").click()
    expect(page.get_by_text("A preview, not stored yet")).to_be_visible()
    assert stored_prose(app) == []


def test_the_apps_own_prose_is_shown_and_ours_is_not_called_sent(page, db, app, studied):
    db.profile.set_app_compat(True, AS_OF)
    ours = db.profile.hide("scholars", AS_OF).prose
    app.execute("UPDATE partner_profile_cache SET profile_prose = 'Reads <b>Calvin</b>.'")
    page.goto("#profile")
    stored = page.get_by_role("region", name="What is stored now")
    expect(stored.locator("blockquote")).to_have_text("Reads <b>Calvin</b>.")
    expect(page.get_by_role("region", name="Preview")).to_contain_text(ours)
    state = page.get_by_role("region", name="Reading so far").locator(".state")
    expect(state).to_have_text("The app sends its own version")
    expect(verdict(page)).to_have_text("The app would send a profile of its own, not this one")
    expect(stored).to_contain_text("the app would send it")

    page.get_by_role("button", name="Regenerate").click()
    expect(state).to_have_text("Sent")
    expect(stored).to_be_hidden()


def test_nothing_is_called_sent_unless_the_app_would_send_it(page, db, app, studied):
    db.profile.set_app_compat(False, AS_OF)
    page.goto("#profile")
    state = page.get_by_role("region", name="Scholars").locator(".state")
    expect(state).to_have_text("Not sent by the app")
    expect(verdict(page)).to_have_text("The app would send a profile of its own, not this one")
    expect(page.get_by_text("Turn on app compatibility, below, to have it send")).to_be_visible()

    page.get_by_role("switch", name="App compatibility").click()
    expect(verdict(page)).to_have_text("The app would send the profile below")
    expect(state).to_have_text("Sent")
    assert db.profile.app_keeps_stored(AS_OF)

    app.execute("DELETE FROM reading_progress WHERE book_id = 'genesis'")
    expect(page.get_by_text("Press Regenerate to have it send this one")).to_be_visible()
    expect(state).to_have_text("Not sent by the app")


def test_an_optional_section_says_what_it_would_send_and_can_be_turned_on(page, app, studied):
    verses = [(f"romans 8:{verse}",) for verse in range(1, 6)]
    app.executemany("INSERT INTO bookmarks (verse_ref) VALUES (?)", verses)
    page.goto("#profile")
    notes = page.get_by_role("region", name="Notes and highlights")
    expect(notes).to_contain_text("Never their text")
    expect(notes.locator(".sentence")).to_contain_text("Marks passages most in Romans")
    expect(notes.get_by_role("switch")).not_to_be_checked()
    expect(page.get_by_role("region", name="Way of study")).to_contain_text("Would tell which kind")
    expect(page.locator("#prose")).not_to_contain_text("Marks passages")

    notes.get_by_role("switch").click()
    expect(page.locator("#prose")).to_contain_text("Marks passages most in Romans")
    assert "Marks passages" in stored_prose(app)[0]
    notes.get_by_role("switch").click()
    expect(notes).to_contain_text("Hidden by you")
    assert "Marks passages" not in stored_prose(app)[0]


def test_with_amicus_off_every_view_says_so_and_no_profile_looks_sent(page, db, app, studied, two):
    db.profile.generate(force=True, as_of=AS_OF)
    app.execute("INSERT INTO user_preferences (key, value) VALUES ('amicusEnabled', '0')")
    banner = page.get_by_role("status").get_by_text("Amicus is turned off")
    for address in ("#", "#thread=grace", "#usage", "#profile"):
        page.goto("about:blank")
        page.goto(address)
        expect(banner).to_be_in_viewport()
    expect(page.get_by_text("It is not sent")).to_be_visible()
    expect(page.get_by_role("switch")).to_have_count(0)
    expect(page.get_by_text("Calvin")).to_be_hidden()
    page.get_by_text("An earlier profile").click()
    expect(page.get_by_text("Calvin")).to_be_visible()
    button(page, "Clear").click()
    expect(page.get_by_role("dialog")).to_contain_text("No new one is made while Amicus is off")
    button(page.get_by_role("dialog"), "Clear").click()
    expect(page.get_by_role("region", name="What is stored now")).to_be_hidden()
    assert stored_prose(app) == []

    app.execute("UPDATE user_preferences SET value = '1' WHERE key = 'amicusEnabled'")
    expect(page.locator("#prose")).to_contain_text("Calvin")
    expect(banner).to_be_hidden()


def test_the_keys_scroll_a_view_on_arrival(page, studied):
    page.goto("#")
    page.get_by_role("link", name="Profile").click()
    expect(page.locator("#prose")).to_be_visible()
    page.keyboard.press("End")
    expect(page.get_by_text("Raw signals")).to_be_in_viewport()


def test_an_outdated_profile_and_the_preview_each_have_a_heading(page, db, app, studied):
    old = db.profile.generate(force=True, as_of=AS_OF).prose
    app.execute("DELETE FROM reading_progress WHERE book_id = 'genesis'")
    page.goto("#profile")
    for name, prose in [("What is stored now", old), ("Preview", db.profile.inspect(AS_OF).prose)]:
        card = page.get_by_role("region", name=name)
        title, text = card.get_by_role("heading", name=name), card.locator("blockquote")
        expect(text).to_have_text(prose)
        assert title.bounding_box()["y"] < text.bounding_box()["y"]


def test_it_says_why_the_app_sends_ours_though_compatibility_is_off(page, db, app, studied):
    db.profile.set_app_compat(False, AS_OF)
    page.goto("#profile")
    why = page.get_by_text("you have no scholar or journey")
    expect(verdict(page)).to_have_text("The app would send a profile of its own, not this one")
    expect(why).to_have_count(0)

    app.execute("DELETE FROM study_session_events")
    # The app orders chapters of one instant in another way, which would also change its hash.
    app.execute("UPDATE reading_progress SET completed_at = '2026-03-15 08:0' || rowid")
    button(page, "Regenerate").click()
    expect(verdict(page)).to_have_text("The app would send the profile below")
    expect(why).to_be_in_viewport()

    page.get_by_role("switch", name="App compatibility").click()
    expect(why).to_have_count(0)
