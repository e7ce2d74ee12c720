"""No figure about reading or asking rests on fewer than five people."""

import json
import re
from dataclasses import asdict
from itertools import compress, product
from operator import mul

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amicus import catalog
from amicus.report import page
from amicus.report.cards.words import QUOTA_PARTS
from tests.report.conftest import values
from tests.report.frames import figures_of

BOOKS = catalog.bundled().books
EVERYONE, DAY = range(25), "2026-12-10"


def test_what_one_person_of_25_reads_is_folded_with_what_other_few_read():
    found = figures_of(
        25,
        read=[
            (EVERYONE, "genesis", 2, DAY),
            ([0], "obadiah", 1, DAY),
            (range(1, 5), "psalms", 10, DAY),
        ],
        opened=[
            *[(range(5), "calvin", 2), (range(3), "alter", 1)],
            *[([0], "sarna", 77), (range(1, 5), "catena", 1)],
        ],
        cited=[(range(5), "alter", 3), ([0], "calvin", 9), (range(1, 5), "catena", 1)],
    )
    assert values(found.books, "book", "readers", "chapters", "is_folded") == [
        ("Genesis", 25, 50, False),
        ("Other books", 5, 41, True),
    ]
    assert values(found.genres, "readers", "chapters", "is_folded") == [
        (25, 50, False),
        (5, 41, True),
    ]
    assert values(found.scholars, "scholar", "opened_by", "opens", "citations") == [
        ("John Calvin", 5, 10, None),
        ("Robert Alter", None, None, 15),
        ("Other scholars", 5, 81, None),
    ]
    html = page.render(found)
    assert [name for name in ("Genesis", "Obadiah", "Sarna") if name in html] == ["Genesis"]


def test_a_folded_row_about_one_person_is_left_out():
    found = figures_of(
        25,
        read=[(EVERYONE, "matthew", 2, DAY), ([0], "psalms", 7, DAY)],
        opened=[(EVERYONE, "calvin", 1), ([0], "sarna", 77)],
    )
    assert values(found.books, "book", "chapters") == [("Matthew", 50)]
    assert values(found.genres, "chapters") == [(50,)]
    assert values(found.scholars, "scholar", "opens", "citations") == [("John Calvin", 25, 0)]


def test_a_genre_keeps_its_rare_books_and_no_subtraction_shows_them():
    read = [
        *[(range(6), "matthew", 9, DAY), (range(5), "mark", 1, DAY), ([0], "luke", 24, DAY)],
        *[(range(3), "leviticus", 2, DAY), (range(3, 6), "deuteronomy", 1, DAY)],
    ]
    found = figures_of(25, read=read)
    assert values(found.genres, "genre", "chapters") == [("gospel", 83), ("law", 9)]
    assert values(found.books, "book", "readers", "chapters") == [
        ("Matthew", 6, 54),
        ("Mark", 5, None),  # 5, which with Matthew would leave one person's 24 of 83.
        ("Other books", 6, None),  # 33, which less the 9 of law would leave the same.
    ]


READING = st.dictionaries(
    st.sampled_from(["genesis", "exodus", "matthew", "mark", "luke", "psalms", "romans"]),
    st.tuples(st.sets(st.integers(0, 8), min_size=1), st.integers(1, 9)),
)


@settings(max_examples=15)
@given(READING)
def test_whatever_is_read_a_shown_figure_is_true_and_no_difference_is_a_few_peoples(reading):
    def truth(books):
        rows = [reading[book] for book in books]
        return len(set().union(*(who for who, _ in rows))), sum(len(who) * n for who, n in rows)

    found = figures_of(9, read=[(who, book, n, DAY) for book, (who, n) in reading.items()])
    shown = []
    for rows, label, field in ((found.books, "book", "name"), (found.genres, "genre", "genre")):
        named = {row[label] for row in rows if not row["is_folded"]}
        label_of = {book: getattr(BOOKS[book], field) for book in reading}
        for row in rows:
            labels = set(label_of.values()) - named if row["is_folded"] else {row[label]}
            books = {book for book in reading if label_of[book] in labels}
            readers, chapters = truth(books)
            assert row["readers"] == readers >= 5
            assert row["chapters"] == chapters or (label, row["chapters"]) == ("book", None)
            if row["chapters"]:
                shown.append([int(book in books) for book in reading])
    for signs in product((-1, 0, 1), repeat=len(shown)):
        weights = [sum(map(mul, signs, column)) for column in zip(*shown, strict=True)]
        assert truth(compress(reading, weights))[0] not in range(1, 5)


def test_the_quotas_headline_gives_the_total_where_each_part_is_too_small():
    asked = [([0], DAY, 300), (range(1, 3), DAY, 250), (range(3, 7), DAY, 400)]
    found = figures_of(25, asked=asked)
    assert values(found.quotas, "people", *QUOTA_PARTS)[-1] == (7, None, None, None)
    assert "So far in December, 7 people are near, at or past the quota of 300." in page.render(
        found
    )


def test_a_quotas_total_less_its_parts_is_not_one_person():
    asked = [([0], DAY, 300), (range(1, 7), DAY, 250), (range(7, 15), DAY, 400)]
    found = figures_of(25, asked=asked)
    assert values(found.quotas, "people", *QUOTA_PARTS)[-1] == (15, None, None, 8)


@pytest.mark.parametrize(("people", "shown"), [(0, 0), (1, None), (4, None), (5, 5)])
def test_asking_is_shown_for_nobody_or_for_five(people, shown):
    found = figures_of(25, asked=[(range(people), DAY, 300)])
    queries = shown and shown * 300
    assert values(found.months, "askers", "queries")[-1] == (shown, queries)
    assert found.quotas[-1]["at_quota"] == shown
    assert values([found.totals], "active_30_days", "askers_30_days", "queries_30_days") == [
        (shown, shown, queries)
    ]
    assert values(found.retention, "people") == ([(5,)] if shown else [])


def test_the_last_30_days_less_this_month_are_not_one_persons_queries():
    found = figures_of(25, asked=[(EVERYONE, DAY, 2), ([0], "2026-11-25", 77)])
    assert values(found.months, "queries")[-2:] == [(None,), (50,)]
    assert (found.totals["askers_30_days"], found.totals["queries_30_days"]) == (25, None)


def test_a_months_askers_less_its_retention_counts_are_not_one_person():
    asked = [
        (range(6), "2026-09-01", 1),
        (range(6, 15), "2026-10-01", 1),
        ([0, *range(6, 25)], "2026-11-01", 1),
    ]
    assert values(figures_of(25, asked=asked).retention, "first_month", "month", "askers") == [
        ("2026-09", "2026-09", 6),
        ("2026-09", "2026-10", 0),
        ("2026-09", "2026-11", None),
        ("2026-09", "2026-12", 0),
        ("2026-10", "2026-10", 9),
        ("2026-10", "2026-11", None),  # 9, which with the 10 below would leave 1 of 20.
        ("2026-10", "2026-12", 0),
        ("2026-11", "2026-11", 10),
        ("2026-11", "2026-12", 0),
    ]


def test_a_scholar_rises_on_five_people_and_the_order_reveals_no_small_count():
    before = {"alter": 4, "calvin": 0, "catena": 5, "sarna": 1, "macarthur": 9, "netbible": 0}
    now = {"alter": 7, "calvin": 5, "catena": 6, "sarna": 7, "macarthur": 9, "netbible": 4}
    opened = [
        (range(people), scholar, 30, month)
        for month, counts in (("2026-10", before), ("2026-11", now), ("2026-12", before))
        for scholar, people in counts.items()
    ]
    found = figures_of(25, opened=opened)
    assert values(found.rising_scholars, "scholar", "opened_by_before", "opened_by") == [
        ("John Calvin", 0, 5),
        ("Nahum Sarna", None, 7),
        ("Robert Alter", None, 7),
        ("Catena Aurea", 5, 6),
    ]


def test_a_journey_is_named_only_where_five_people_stopped():
    idle, lately = "2026-11-20T11:59:59", "2026-11-20T12:00:00"
    journeys = [
        *[(range(3), "Abraham", 2, idle, False), (range(3, 5), "Abraham", 7, lately, True)],
        *[([5], "Abraham", 2, lately, False), ([6], "Abraham", None, idle, True)],
        ([6], "Abraham", 1, "2026-01-01", True),  # An earlier attempt.
        *[(range(4), "Holiness", 2, idle, False), (range(4, 25), "Holiness", None, idle, False)],
    ]
    found = figures_of(25, journeys=journeys)
    assert found.journeys == [
        {"journey": "Abraham", "started": 7, "stopped": 5, "median_step": 2, "steps": 9}
    ]
    html = page.render(found)
    assert "Abraham lost 5 of the 7 people who began it, half or more of them by step 2" in html
    assert "Holiness" not in html


def test_small_bands_of_profile_length_are_joined():
    found = figures_of(18, tokens=[5] * 2 + [25] * 3 + [35] * 6 + [45] * 5 + [195] * 2)
    assert values(found.tokens, "from_tokens", "to_tokens", "profiles") == [
        (1, 30, 5),
        (31, 40, 6),
        (41, 200, 7),
    ]


def test_a_fleet_of_four_shows_nothing_of_their_reading_or_asking_not_even_a_zero():
    found = figures_of(4, asked=[([0], "2020-01-01", 9)], read=[(range(4), "job", 1, DAY)])
    assert values(found.months, "askers", "queries") == [(None, None)] * 12
    assert found.retention == found.quotas == found.sections == found.tokens == found.books == []
    shown = {name for name, value in found.totals.items() if value is not None}
    assert shown == {"users", "opted_out", "failed", "deferred", "profiles", "rows_left_out"}


def test_the_report_holds_no_user_key_and_nothing_that_a_person_wrote(fleet):
    folder, found = fleet
    html = page.render(found)
    for text in (html, json.dumps(asdict(found), default=str)):
        assert not re.search(rf"private|user-0|\.db|covenant|{folder.name}", text, re.IGNORECASE)
    assert "<script" not in html
