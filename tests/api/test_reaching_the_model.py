"""The manual's ways to get a profile into a prompt, run as they are printed."""

from datetime import UTC, datetime, timedelta

import pytest

from amicus import times
from tests.manual import examples

PAGE = "docs/reaching-the-model.md"
OUR_ROW, CLEAR = examples(PAGE, "sql")


def before_now(**delta):
    """SQLite reads the real clock."""
    return datetime.now(UTC) - timedelta(**delta)


@pytest.fixture
def reader(user):
    user.prefers("amicus_opt_in_accepted_at", "2026-01-01")
    return user.read("ruth", 1, 2, at=times.to_app(before_now(days=60)))


def test_the_library_example_puts_the_profile_in_the_prompt(reader, monkeypatch):
    monkeypatch.chdir(reader.path.parent)
    exec(*examples(PAGE, "python"), names := {})
    assert f"<profile>{reader.cached()[0]}</profile>" in names["system_prompt"]


def test_the_apps_query_gives_our_row_also_after_more_reading(reader):
    prose = reader.profile(before_now(days=6)).prose
    assert reader.read("ruth", 3).sql(OUR_ROW) == [(prose, reader.cached()[2])]


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE partner_profile_cache SET profile_prose = 'Its own',"
        " generated_at = replace(generated_at, '.000Z', '.417Z')",
        "INSERT INTO user_preferences (key, value) VALUES ('amicusEnabled', '0')",
        "UPDATE user_preferences SET value = ''",
        "DELETE FROM user_preferences",
        CLEAR,
    ],
    ids=["the app's row", "turned off", "consent withdrawn", "never consented", "history cleared"],
)
def test_the_apps_query_gives_nothing_after(reader, change):
    reader.profile(None)
    assert reader.sql(OUR_ROW)
    reader.sql(change)
    assert reader.sql(OUR_ROW) == []


def test_the_apps_query_gives_nothing_once_the_row_is_too_old_or_untrue(reader):
    reader.profile(before_now(days=7, minutes=1))
    assert reader.sql(OUR_ROW) == []
    reader.read("ruth", 3, at=times.to_app(before_now(hours=25)))
    assert "Currently reading" in reader.profile(before_now(hours=2)).prose
    assert reader.sql(OUR_ROW) == []
