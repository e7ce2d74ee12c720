"""The profile and usage views, in Chromium, against the real command."""

import subprocess
import sys

from playwright.sync_api import expect

from amicus import times
from tests.web.conftest import AS_OF


def stored_prose(app):
    return [prose for (prose,) in app.execute("SELECT profile_prose FROM partner_profile_cache")]


def test_the_profile_shows_its_prose_evidence_charts_and_signals(page, db, app, studied):
    profile = db.profile.generate(as_of="2026-03-20T09:00:00Z")
    page.goto("/")
    page.get_by_role("link", name="Profile").click()
    assert [page.locator("#prose").text_content()] == stored_prose(app)
    expect(page.get_by_text(f"{profile.token_count} of 200 tokens")).to_be_visible()
    expect(page.get_by_text("Generated 3 hours ago")).to_be_visible()
    expect(page.get_by_role("region", name="Scholars")).to_contain_text("Calvin has 12 opens")
    journeys = page.get_by_role("region", name="Journeys")
    expect(journeys).to_contain_text("Absent: the rule is not met")
    expect(journeys).to_contain_text("0 completed, none in progress")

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
    page.goto("/#profile")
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
    db.profile.generate(as_of="2026-03-18T12:00:00Z")
    page.goto("/#profile")
    expect(page.get_by_text("Generated 2 days ago")).to_be_visible()
    page.get_by_role("button", name="Regenerate").click()
    expect(page.get_by_text("Generated just now")).to_be_visible()
    assert db.profile.inspect(AS_OF).generated_at == times.parse(AS_OF)


def test_clear_asks_first_and_looking_does_not_bring_the_profile_back(page, db, app, studied):
    prose = db.profile.generate(as_of=AS_OF).prose
    page.goto("/#profile")
    clear = page.get_by_role("main").get_by_role("button", name="Clear")
    clear.click()
    page.get_by_role("button", name="Cancel").click()
    page.reload()
    expect(page.get_by_text("Generated just now")).to_be_visible()
    assert stored_prose(app) == [prose]

    clear.click()
    page.get_by_role("dialog").get_by_role("button", name="Clear").click()
    expect(page.get_by_text("A preview, not stored yet")).to_be_visible()
    assert stored_prose(app) == []


def test_the_apps_own_prose_is_shown_and_ours_is_not_called_sent(page, db, app, studied):
    ours = db.profile.hide("scholars", AS_OF).prose
    app.execute("UPDATE partner_profile_cache SET profile_prose = 'Reads <b>Calvin</b>.'")
    page.goto("/#profile")
    stored = page.get_by_role("region", name="What is stored now")
    expect(stored.locator("blockquote")).to_have_text("Reads <b>Calvin</b>.")
    expect(page.get_by_role("region", name="Preview")).to_contain_text(ours)
    state = page.get_by_role("region", name="Reading so far").locator(".state")
    expect(state).to_have_text("In the preview")

    page.get_by_role("button", name="Regenerate").click()
    expect(state).to_have_text("Sent")
    expect(stored).to_be_hidden()


def test_the_keys_scroll_a_view_on_arrival(page, studied):
    page.goto("/")
    page.get_by_role("link", name="Profile").click()
    expect(page.locator("#prose")).to_be_visible()
    page.keyboard.press("End")
    expect(page.get_by_text("Raw signals")).to_be_in_viewport()


def test_a_newcomer_is_told_what_will_fill_the_profile(page):
    page.goto("/#profile")
    expect(page.locator("#prose")).to_contain_text("New to Companion Study")
    expect(page.get_by_role("figure", name="Genres")).to_contain_text("Read a chapter")


def test_usage_is_live_and_the_months_appear_after_a_run(page, db, app, path):
    days = [("2025-12-31", 9), ("2026-03-01", 4), ("2026-03-20", 2)]
    app.executemany("INSERT INTO amicus_usage (day, query_count) VALUES (?, ?)", days)
    page.goto("/#usage")
    expect(page.get_by_role("region", name="Today")).to_contain_text("2 queries")
    expect(page.get_by_role("region", name="This month")).to_contain_text("6 queries")
    expect(page.get_by_text("No months to chart yet")).to_be_visible()

    subprocess.run([sys.executable, "-m", "amicus", "run", path, "--as-of", AS_OF], check=True)
    chart = page.get_by_role("figure", name="Queries by month")
    expect(chart.locator("text")).to_have_text(["9", "0", "0", "6"])
    expect(chart).not_to_contain_text("amicus run")

    db.usage.increment(AS_OF)
    expect(page.get_by_role("region", name="Today")).to_contain_text("3 queries")
    expect(chart).to_contain_text("amicus run")
