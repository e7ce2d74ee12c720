"""What the profile view says that the app sends."""

import re
from datetime import timedelta

import pytest

import amicus
from amicus import times
from tests.web.servers import AS_OF, client_of

OWN = "The app sends its own version"
SAMPLES_AS_OF = "2026-12-20T12:00:00Z"


def states(client):
    pattern = r'data-key="section-(\w+)".*?class="state">(.*?)<'
    return dict(re.findall(pattern, client.get("/profile").text, re.DOTALL))


def test_the_three_facts_that_the_app_tells_itself_are_labelled_so_also_when_hidden(app_database):
    with amicus.open(path := app_database("scholar.db")) as db:
        db.profile.set_app_compat(False, SAMPLES_AS_OF)
        client = client_of(db, path, SAMPLES_AS_OF)
        wanted = dict.fromkeys(["baseline", "focus", "position"], OWN)
        wanted |= dict.fromkeys(["scholars", "tradition", "journeys"], "Not sent by the app")
        assert states(client).items() >= wanted.items()

        for section in ("focus", "scholars"):
            client.patch("/profile", json={"section": section, "hidden": True})
        wanted["focus"] = "Hidden by you, but the app sends its own version"
        wanted["scholars"] = "Hidden by you"
        assert states(client).items() >= wanted.items()


@pytest.mark.parametrize(
    ("name", "advice", "is_enough"),
    [("reader.db", "Press Regenerate", True), ("scholar.db", "compatibility, below,", False)],
)
def test_the_advice_is_regenerate_where_that_is_enough(app_database, name, advice, is_enough):
    with amicus.open(path := app_database(name)) as db:
        client = client_of(db, path, SAMPLES_AS_OF)
        assert f"{advice} to have it send this one" in client.get("/profile").text
        client.post("/profile")
        assert (states(client)["baseline"] == "Sent") == is_enough


def test_an_earlier_profile_of_ours_is_not_taken_for_the_apps_own(client, db, app, studied):
    db.profile.set_app_compat(True, AS_OF)
    app.execute("DELETE FROM study_session_events")  # The app's hash does not cover scholars.
    assert "would send what is stored now, not the preview" in client.get("/profile").text
    assert states(client)["baseline"] == "In the preview"


@pytest.mark.parametrize(
    ("last_read", "returns"),
    [
        ("2026-03-15 08:00:00", "2026-03-27T12:00"),  # The stored profile is 7 days old.
        ("2026-03-09 08:00:00", "2026-03-23T08:00"),  # The focus leaves the app's 14 days.
    ],
)
def test_the_view_gives_the_day_on_which_the_apps_own_prose_returns(
    client, db, path, app, studied, last_read, returns
):
    app.execute("UPDATE reading_progress SET completed_at = ?", (last_read,))
    db.profile.set_app_compat(True, AS_OF)
    db.profile.hide("focus", AS_OF)
    (day,) = re.findall(r'holds until <b><time datetime="(.*?)"', client.get("/profile").text)
    assert day.startswith(returns)

    before = times.to_iso(times.parse(day) - timedelta(seconds=1))
    assert states(client_of(db, path, before))["baseline"] == "Sent"
    assert states(client_of(db, path, day))["baseline"] == OWN
