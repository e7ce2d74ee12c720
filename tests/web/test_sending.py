"""What the profile view says that the app sends."""

import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from amicus import times
from tests.helpers import refresh
from tests.web.parts import button
from tests.web.servers import AS_OF, client_of

OWN = "The app sends its own version"
SAMPLES_AS_OF = "2026-12-20T12:00:00Z"


def states(client):
    pattern = r'data-key="section-(\w+)".*?class="state">(.*?)<'
    return dict(re.findall(pattern, client.get("/profile").text, re.DOTALL))


def state(page, heading):
    return page.get_by_role("region", name=heading, exact=True).locator(".state")


@pytest.mark.live
@pytest.mark.parametrize("as_of", [SAMPLES_AS_OF])
class TestOnTheAppsOwnFiles:
    @pytest.fixture
    def path(self, app_database, name):
        return app_database(name)

    @pytest.mark.parametrize("name", ["scholar.db"])
    def test_the_three_facts_that_the_app_tells_itself_are_labelled_so(self, page, path, as_of):
        refresh(path, as_of, app_compat=False)
        page.goto("#profile")
        for heading in ("Scholars", "Tradition", "Journeys"):
            expect(state(page, heading)).to_have_text("Not sent by the app")
        for heading in ("Reading so far", "Recent focus", "Where you are"):
            expect(state(page, heading)).to_have_text(OWN)
            page.get_by_role("switch", name=heading).click()
            expect(state(page, heading)).to_have_text(f"Hidden by you, but {OWN.lower()}")
        page.get_by_role("switch", name="Scholars").click()
        expect(state(page, "Scholars")).to_have_text("Hidden by you")

    @pytest.mark.parametrize(
        ("name", "advice", "then"),
        [("reader.db", "Press Regenerate", "Sent"), ("scholar.db", "compatibility, below,", OWN)],
    )
    def test_the_advice_is_regenerate_where_that_is_enough(self, page, advice, then):
        page.goto("#profile")
        expect(page.get_by_text(f"{advice} to have it send this one")).to_be_visible()
        button(page, "Regenerate").click()
        expect(page.get_by_role("region", name="Preview")).to_have_count(0)
        expect(state(page, "Reading so far")).to_have_text(then)


def test_an_earlier_profile_of_ours_is_not_taken_for_the_apps_own(client, db, app, studied):
    db.profile.set_app_compat(True, AS_OF)
    app.execute("DELETE FROM study_session_events")  # The app's hash does not cover scholars.
    assert "would send what is stored now, not the preview" in client.get("/profile").text
    assert states(client)["baseline"] == "In the preview"


@pytest.mark.live
@pytest.mark.parametrize(
    ("last_read", "returns"),
    [
        ("2026-03-15 08:00:00", "Mar 27, 2026, 12:00 PM"),  # The stored profile is 7 days old.
        ("2026-03-09 08:00:00", "Mar 23, 2026, 8:00 AM"),  # The focus leaves the app's 14 days.
    ],
)
def test_the_view_gives_the_day_on_which_the_apps_own_prose_returns(
    page, db, path, app, studied, last_read, returns
):
    app.execute("UPDATE reading_progress SET completed_at = ?", (last_read,))
    db.profile.set_app_compat(True, AS_OF)
    db.profile.hide("focus", AS_OF)
    page.goto("#profile")
    verdict = page.get_by_role("region", name="What the app would send")
    expect(verdict).to_contain_text(f"holds until {returns}")

    day = verdict.locator("time").get_attribute("datetime")
    before = times.to_iso(times.parse(day) - timedelta(seconds=1))
    assert states(client_of(db, path, before))["baseline"] == "Sent"
    assert states(client_of(db, path, day))["baseline"] == OWN
