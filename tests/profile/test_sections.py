"""Each section's threshold from both sides, on real files."""

from datetime import timedelta

import pytest

import amicus
from tests.helpers import NOW, ago

THIN = "New to Companion Study; no established study patterns yet."


@pytest.fixture
def reader(user):
    """Not thin, and with nothing but a baseline."""
    return user.read("genesis", 1, 2, 3, 4, 5)


def test_a_thick_profile_has_all_six_sections_in_order(user):
    profile = user.with_all_six_sections().profile()
    assert profile.prose == (
        "Studied 13 chapters total, with 3 read in the last 30 days."
        " That reading covers 10 of 50 chapters in Genesis and 3 of 16 chapters in Romans."
        " Recently focused on Romans (epistle), reading 3 of its chapters in the last 14 days."
        " Engages deeply with John Calvin, having opened that commentary 12 times,"
        " and has also looked at Nahum Sarna (4 times)."
        " Shows interest in Reformed perspectives (75% of the commentary notes opened"
        " from a known tradition); this describes reading, not personal belief."
        " Completed Abraham, a guided study journey; currently on Covenant (1 of 2 steps done)."
        " Currently reading Romans 3, opened within the last day."
    )
    assert (profile.preferred_scholars, profile.preferred_traditions) == (
        ("calvin",),
        ("Reformed",),
    )


def test_a_thin_profile_has_only_bare_sentences(user):
    assert user.profile().prose == THIN
    user.read("song_of_solomon", 1, at=ago(hours=1)).opened("calvin", 9)
    bare = "Studied 1 chapter total. Currently reading Song of Solomon 1."
    assert user.profile().prose == f"{THIN} {bare}"


@pytest.mark.parametrize(
    "thicken",
    [
        lambda user: user.read("job", 9),
        lambda user: user.read("genesis", 1, 2, 3, at=ago(days=3)),
        lambda user: user.opened("calvin"),
        lambda user: user.journey("Covenant", None),
        lambda user: user.journey("Covenant", ago(days=3)),
    ],
    ids=["fifth chapter", "focus", "tenth open", "active journey", "completed journey"],
)
def test_any_one_pattern_ends_the_thin_profile(user, thicken):
    assert user.read("genesis", 1, 2, 3, 4).opened("calvin", 9).profile().prose.startswith(THIN)
    assert THIN not in thicken(user).profile().prose


def test_after_clear_reading_history_the_profile_is_thin_whatever_else_the_file_holds(user):
    user.insert("bookmarks", *({"verse_ref": f"job 1:{verse}"} for verse in range(5)))
    with amicus.open(user.with_all_six_sections().path) as db:
        assert "Marks passages" in db.profile.unhide("annotations", NOW).prose
        user.sql("DELETE FROM reading_progress")
        profile = db.profile.generate(as_of=NOW)
        left_out = [s.section for s in db.profile.explain(NOW) if s.status == "thin_profile"]
    assert (profile.prose, profile.is_thin) == (THIN, True)
    assert (profile.preferred_scholars, profile.preferred_traditions) == ((), ())
    assert left_out == ["scholars", "tradition", "journeys", "annotations"]
    assert "Studied 1 chapter total, with none read" in user.read("job", 1).profile().prose


def test_a_hidden_baseline_is_not_taken_for_a_cleared_history(user):
    with amicus.open(user.with_all_six_sections().path) as db:
        db.profile.set_app_compat(True, NOW)
        made, cached = db.profile.hide("baseline", NOW), db.profile.generate(as_of=NOW)
    for profile in (made, cached):
        assert profile.raw_signals["total_chapters_read"] == 0
        assert profile.preferred_scholars + profile.preferred_traditions == ("calvin", "Reformed")


def test_focus_needs_three_chapters_of_one_book_in_14_days(reader):
    reader.read("ruth", 1, 2, at=ago(days=3)).read("ruth", 3, at=ago(days=14, seconds=1))
    assert "focused" not in reader.profile().prose
    assert "Recently focused on Ruth" in reader.read("ruth", 3, at=ago(days=14)).profile().prose


def test_scholars_need_ten_opens_and_the_second_is_milder_below_that(reader):
    profile = reader.opened("mac", 9).opened("sarna", 9).profile()
    assert ("Engages" in profile.prose, profile.preferred_scholars) == (False, ())
    prose = reader.opened("mac").profile().prose
    assert "Engages deeply with John MacArthur" in prose
    assert "has also looked at Nahum Sarna (9 times)" in prose
    profile = reader.opened("sarna").opened("mac").profile()
    assert "has also returned to Nahum Sarna (10 times)" in profile.prose
    assert profile.preferred_scholars == ("macarthur", "sarna")


def test_a_tradition_needs_more_than_30_percent_and_a_tie_goes_to_the_first_name(reader):
    profile = reader.opened("calvin", 3).opened("sarna", 3).opened("moo", 3).opened("fee").profile()
    assert ("Shows interest" in profile.prose, profile.preferred_traditions) == (False, ())
    profile = reader.opened("calvin").opened("sarna").profile()
    assert "Shows interest in Jewish perspectives (33%" in profile.prose
    assert profile.preferred_traditions == ("Jewish", "Reformed")


def test_journeys_name_the_latest_completed_and_the_active_one(reader):
    assert "journey" not in reader.profile().prose
    reader.journey("Exile", ago(days=9)).journey("Temple", ago(days=2)).journey("Law", ago(days=5))
    assert "Temple and 2 more guided journeys, with no other in progress." in reader.profile().prose
    prose = reader.journey("Why?", None, created=ago(days=1)).profile().prose
    assert "Completed Temple and 2 more guided journeys; currently on Why? (0 of 1 step" in prose


def test_an_idle_journey_has_its_steps_and_the_month_in_which_it_was_last_touched(reader):
    prose = reader.journey("Holiness", *[None] * 6, created="2026-05-31 23:00:00").profile().prose
    assert "currently on Holiness (0 of 6 steps done, idle since May 2026)." in prose


@pytest.mark.parametrize("year", ["0001", "9999"])
def test_a_journey_of_an_absurd_year_is_worded(reader, year):
    prose = reader.journey("Law", None, created=f"{year}-12-31 23:59:59").profile().prose
    assert ("(0 of 1 step done, idle since December 1)" in prose) == (year == "0001")


@pytest.mark.parametrize("plan_type", ["journey", "book"])
def test_a_cached_profile_ends_when_a_plan_has_been_idle_for_over_30_days(reader, plan_type):
    reader.journey("Romans", ago(days=29), None, plan_type=plan_type)
    first, last, idle = (reader.profile(NOW + timedelta(seconds=n)) for n in (0, 86_400, 86_401))
    assert (last.cache_hit, idle.cache_hit) == (True, False)
    assert ("idle" in last.prose, "idle since November 2026" in idle.prose) == (False, True)
    assert first.raw_signals_hash == idle.raw_signals_hash


def test_a_step_done_is_a_cache_miss_though_the_hash_stays(reader):
    before = reader.journey("Covenant", ago(days=2), None, None).profile()
    reader.sql("UPDATE study_plan_items SET completed_at = ? WHERE item_num = 1", ago(days=1))
    after = reader.profile()
    assert (after.cache_hit, after.raw_signals_hash) == (False, before.raw_signals_hash)
    assert "Covenant (2 of 3 steps done)" in after.prose


def test_a_plan_alone_brings_the_section_but_does_not_end_a_thin_profile(user):
    user.read("job", 1, 2, 3, 4).journey("Prayer", ago(days=1), None, plan_type="topical")
    user.sql("""UPDATE study_plan_items SET ref_json = '{"bookId":"psalms","chapterNum":51}'""")
    thin = user.profile()
    assert (thin.is_thin, "Prayer" in thin.prose) == (True, False)
    profile = user.read("job", 5).profile()
    assert " Has begun a plan on Prayer (1 of 2 steps done; next is Psalm 51). " in profile.prose
    assert profile.extra_signals["journeys"] == [
        {"status": "plan", "plan_type": "topical", "title": "Prayer", "steps": 2, "steps_done": 1}
        | {"next_book_id": "psalms", "next_chapter_num": 51, "last_activity_at": ago(days=1)}
    ]


def test_a_tradition_needs_three_opens_of_its_own(reader):
    for panel in ("calvin", "calvin", "sarna"):
        profile = reader.opened(panel).profile()
        assert ("Shows interest" in profile.prose, profile.preferred_traditions) == (False, ())
    profile = reader.opened("calvin").opened("sarna").profile()
    assert "Shows interest in Reformed perspectives (3 of 5 " in profile.prose
    assert ("Jewish" in profile.prose, profile.preferred_traditions) == (False, ("Reformed",))


@pytest.mark.parametrize(
    ("seconds_ago", "shown"), [(86_399, True), (86_400, False), (-86_399, True), (-86_400, False)]
)
def test_currently_reading_needs_a_visit_less_than_24_hours_away(reader, seconds_ago, shown):
    prose = reader.read("1_samuel", 10, at=ago(seconds=seconds_ago)).profile().prose
    assert ("Currently reading 1 Samuel 10" in prose) == shown


def test_currently_reading_ends_though_the_hash_stays(user):
    user.read("job", 1, at=ago())
    soon, later = (user.profile(NOW + timedelta(hours=hours)) for hours in (1, 25))
    assert ("Currently reading" in soon.prose, "Currently reading" in later.prose) == (True, False)
    assert later.prose.endswith("Last read Job 1 in December 2026.")
    assert soon.raw_signals_hash == later.raw_signals_hash


def test_unknown_ids_are_made_readable(user):
    user.read("1_enoch", 1, 2, 3, at=ago(days=3)).opened(None, 10, scholar_id="bede_the-elder")
    assert "Recently focused on 1 Enoch, reading 3" in user.profile().prose
    assert "Engages deeply with Bede The Elder," in user.profile().prose


def test_explain_gives_the_numbers_that_put_each_section_in_or_left_it_out(user):
    user.read("ruth", 1, 2, at=ago(hours=5)).opened("calvin", 9)
    with amicus.open(user.path) as db:
        db.profile.hide("position", NOW)
        sections = db.profile.explain(NOW)
    assert [(s.section, s.status, s.evidence) for s in sections] == [
        ("baseline", "included", "2 chapters read, 2 in the last 30 days"),
        ("focus", "rule_not_met", "2 chapters of Ruth read in the last 14 days; no book has more"),
        ("scholars", "rule_not_met", "John Calvin opened 9 times"),
        (
            "tradition",
            "thin_profile",
            "commentary from a known tradition opened 9 times; Reformed 9 times",
        ),
        ("journeys", "rule_not_met", "none completed; none in progress"),
        ("position", "hidden", "Ruth 2 was read within the last day"),
    ]
    assert sections[-1].sentence == "Currently reading Ruth 2."
