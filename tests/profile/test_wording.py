"""What the prose tells of books, lapses, small samples and ties, and what hiding keeps out."""

import re

import pytest

import amicus
from tests.helpers import NOW, ago

JANUARY = "2026-01-15 09:00:00"


def test_ten_chapters_of_one_book_name_it_how_much_of_it_and_the_month(user):
    assert user.read("mark", *range(1, 11), at="2026-09-30 23:59:59").profile().prose == (
        "Studied 10 chapters total, with none read in the last 30 days."
        " That reading covers 10 of 16 chapters in Mark."
        " Last read Mark 10 in September 2026."
    )


def test_of_six_books_it_names_three_with_how_much_of_each_and_then_the_genres(user):
    read = {"genesis": 50, "psalms": 40, "john": 21, "luke": 21, "mark": 16, "james": 5}
    for book, chapters in read.items():
        user.read(book, *range(1, chapters + 1))
    assert user.profile().prose.startswith(
        "Studied 153 chapters total, with none read in the last 30 days."
        " That reading includes all of Genesis, 40 of 150 chapters in Psalms and all of John."
        " The leading genres are gospel (38%) and theological narrative (33%). Last read"
    )


def test_chapter_numbers_that_a_book_lacks_do_not_finish_it(user):
    user.read("romans", *range(18)).read("mark", *range(1, 16), 99).read("job", *range(-4, 1))
    said = "That reading covers all of Romans, 15 of 16 chapters in Mark and 5 chapters of Job."
    assert said in user.profile().prose


def test_finishing_a_book_is_a_cache_miss_though_the_hash_stays(user):
    user.read("ruth", 1, 2, 3, 99).read("job", *range(1, 11), at=ago(days=40))
    before = user.profile()
    user.sql("UPDATE reading_progress SET chapter_num = 4 WHERE chapter_num = 99")
    after = user.profile()
    assert (after.cache_hit, after.raw_signals_hash) == (False, before.raw_signals_hash)
    assert ("all of Ruth" in before.prose, "all of Ruth" in after.prose) == (False, True)


def test_a_lapsed_reader_has_the_month_and_no_present_habit(user):
    user.read("romans", 8, 9, at=JANUARY).opened("calvin", 40).opened("moo", 12)
    prose = user.journey("Covenant", None).profile().prose
    assert "none read in the last 30 days" in prose
    assert "Last read Romans 9 in January 2026" in prose
    assert "40 times, and has also returned to Douglas" in prose
    assert not re.search("often|returns|follows", prose, re.IGNORECASE)


def test_one_psalm_is_psalm_23_and_the_book_is_still_psalms(user):
    user.read("job", 1, 2, 3, 4).read("psalms", 22, 23, at=ago(hours=1))
    assert "2 of 150 chapters in Psalms. Currently reading Psalm 23," in user.profile().prose


@pytest.mark.parametrize(
    ("read", "said"),
    [
        ("romans 7, romans 8, romans 9", "Romans 9 in December 2026."),
        ("romans 8, psalms 23, romans 9", "Romans 9 in December 2026, after Psalm 23."),
        ("mark 15, mark 16, romans 9", "Romans 9 in December 2026, after Mark 16."),
        ("romans 10, romans 2, romans 9", "in December 2026, after Romans 2 and Romans 10."),
    ],
)
def test_earlier_chapters_are_named_unless_they_are_the_preceding_ones(user, read, said):
    user.read("job", 1, 2, 3, 4, 5)
    for hour, (book, chapter) in enumerate(map(str.split, read.split(", "))):
        user.read(book, int(chapter), at=ago(days=5, hours=-hour))
    prose = user.profile().prose
    assert prose.endswith(said)
    assert not re.search("Romans [78]", prose)


def test_a_thin_profile_says_where_and_when_they_last_read(user):
    profile = user.read("john", 1, 2, at=JANUARY).profile()
    assert profile.is_thin
    assert profile.prose.endswith(" Studied 2 chapters total. Last read John 2 in January 2026.")


def test_under_ten_opens_a_tradition_has_counts_and_no_percentage(user):
    user.read("job", 1, 2, 3, 4, 5).opened("mac", 4).opened("calvin", 2).opened("sarna")
    prose = user.profile().prose
    assert "Shows interest in Evangelical perspectives (4 of 7 " in prose
    assert "%" not in prose
    assert "Evangelical perspectives (70% " in user.opened("mac", 3).profile().prose


def test_a_tie_is_worded_as_a_tie(user):
    user.read("job", 1).opened("calvin", 15).opened("sarna", 15)
    marks = ({"verse_ref": f"{book} 1:{n}"} for book in ("job", "acts") for n in range(12))
    with amicus.open(user.insert("bookmarks", *marks).path) as db:
        prose = db.profile.unhide("annotations", NOW).prose
    assert "with John Calvin and Nahum Sarna equally, having opened each commentary 15 t" in prose
    assert "from a known tradition) and equally in Reformed ones;" in prose
    assert "most in Acts and Job equally, with 12 notes, bookmarks and highlights in each." in prose


def test_genres_that_tie_with_one_that_is_left_out_are_not_called_leading(user):
    for book in ("genesis", "psalms", "job", "mark", "romans"):
        user.read(book, 1, 2, 3, 4, 5)
    assert "genre" not in user.profile().prose
    assert "The leading genre is gospel (23%). Last" in user.read("john", 1).profile().prose


def test_a_hidden_sections_facts_are_in_no_other_sentence(user):
    facts = {
        "position": r"Romans \d|December|2026|Last read",
        "baseline": r"Genesis|13|of \d+ chapters|30 days",
        "focus": "Romans|epistle|14 days",
        "scholars": "Calvin|Sarna",
        "tradition": "Reformed|%",
        "journeys": "Abraham|Covenant|steps",
    }
    user.with_all_six_sections().read("romans", 3, at=ago(days=2))
    with amicus.open(user.path) as db:
        shown = {s.section: s.sentence for s in db.profile.explain(NOW)}
        for section, pattern in facts.items():
            prose = db.profile.hide(section, NOW).prose
            assert re.search(pattern, shown.pop(section))
            assert not re.search(pattern, prose)
            assert prose == " ".join(shown.values())


def test_rules_and_evidence_are_in_words_that_the_person_knows(user, cli):
    user.read("job", 1, at=JANUARY).opened("calvin", 50).opened("mac", 45).opened("sarna", 44)
    with amicus.open(user.path) as db:
        told = {s.section: (s.rule, s.evidence) for s in db.profile.explain(NOW, all_sections=True)}
    assert told["tradition"] == (
        "more than 30% of the commentary opened from a known tradition is from the same one,"
        " which was opened 3 or more times",
        "commentary from a known tradition opened 139 times; Reformed 50 times (36%)",
    )
    assert told["position"] == ("any chapter has been read", "Job 1 was read on 15 January 2026")
    assert not re.search(r"\d\.\d|[_{]|share|opens|visit", str([*told.values()]))
    printed = " ".join(cli("profile", "show", user.path, "--explain", "--as-of", NOW).out.split())
    assert all(words in printed for words in told["tradition"])
