from datetime import datetime

import pytest

from tests.helpers import ago

SPELLINGS = {
    "2026-12-20 12:00:00": "2026-12-20 12:00:00",
    "2026-12-20T12:00:00": "2026-12-20 12:00:00",
    "2026-12-20T12:00:00Z": "2026-12-20 12:00:00",
    "2026-12-20T12:00:00.9999999Z": "2026-12-20 12:00:00",
    "2026-12-20 12:00:00.123": "2026-12-20 12:00:00",
    "2026-12-20T14:00:00+02:00": "2026-12-20 12:00:00",
    "2026-12-20T08:30:00.5-03:30": "2026-12-20 12:00:00",
    "2026-12-20T17:45:00+0545": "2026-12-20 12:00:00",
    "2026-12-21T01:00:00+13": "2026-12-20 12:00:00",
    "2026-12-20T11:30:00-00:30": "2026-12-20 12:00:00",
    "2026-12-20T12:00Z": "2026-12-20 12:00:00",
    "2026-12-20T12:00": "2026-12-20 12:00:00",
    "2026-12-20": "2026-12-20 00:00:00",
    "1969-12-31T23:59:59.5Z": "1969-12-31 23:59:59",
    "0001-01-01 00:00:00": "0001-01-01 00:00:00",
    "0001-01-01T01:00:00+01:00": "0001-01-01 00:00:00",
    "9999-12-31 23:59:59": "9999-12-31 23:59:59",
    "9999-12-31T23:59:59Z": "9999-12-31 23:59:59",
}
NOT_TIMES = [
    *("yesterday", "", "epoch", "infinity", "1766232000", "20/12/2026", "2026-12-20 12:00:00 BC"),
    *("2026-02-30 12:00:00", "2026-12-20 24:00:00", "2026-12-20 12:61:00", "0000-01-01"),
    *("2026-12-20T12:00:00+25:00", "9999-12-31T23:00:00-05:00", "2026-12-20 12:00:00\n"),
    *("0000-06-01 12:00:00", "0001-01-01T00:30:00+01:00"),
]


def test_every_spelling_of_a_time_is_its_utc_instant_cut_to_the_second(user, rows):
    for chapter, spelling in enumerate(SPELLINGS):
        user.read("job", chapter, at=spelling)
    found = dict(rows("stg_chapters", "chapter_num", "visited_at"))
    assert {spelling: found.get(n) for n, spelling in enumerate(SPELLINGS)} == {
        spelling: datetime.fromisoformat(instant) for spelling, instant in SPELLINGS.items()
    }


def test_what_is_not_a_time_is_left_out_and_named(user, rows):
    rows_in = [
        {"book_id": "job", "chapter_num": n, "completed_at": t} for n, t in enumerate(NOT_TIMES)
    ]
    user.insert("reading_progress", *rows_in)
    assert rows("stg_chapters", "chapter_num") == []
    assert set(rows("rejected_rows", "source_table", "row_key", "reason")) == {
        ("reading_progress", f"job {n}", "completed_at is not a time")
        for n in range(len(NOT_TIMES))
    }


def test_an_unread_chapter_an_unknown_book_and_an_odd_number_are_not_bad(user, rows):
    user.insert("reading_progress", {"book_id": "job", "chapter_num": 1, "completed_at": None})
    user.read("tobit", -4, at="1066-10-14 09:00:00")
    assert rows("stg_chapters", "book_id", "chapter_num") == [("tobit", -4)]
    assert rows("rejected_rows", "row_key") == []
    assert rows("unknown_ids", "kind", "unknown_id") == [("book", "tobit")]


def test_counters_that_are_not_counts_are_left_out_and_nothing_is_rounded(user, rows):
    user.used("2026-03-01", 3).used("2026-03-02", "n/a").used("2026-03-03", 2.5)
    user.used("2026-03-04", -1).used("2026-02-30", 1).used("2026-03-05 10:00:00", 1)
    assert rows("monthly_usage", "month", "query_count") == [("2026-03", 3)]
    assert rows("rejected_rows", "row_key", "reason") == [
        ("2026-02-30", "day is not a YYYY-MM-DD date"),
        ("2026-03-02", "query_count is not an integer"),
        ("2026-03-03", "query_count is not an integer"),
        ("2026-03-04", "query_count is negative"),
        ("2026-03-05 10:00:00", "day is not a YYYY-MM-DD date"),
    ]


@pytest.mark.parametrize(
    ("panel", "scholar_id", "event", "scholar"),
    [
        ("calvin", None, "panel_open", "calvin"),
        ("mac", None, "panel_open", "macarthur"),
        ("net", None, "panel_open", "netbible"),
        ("netbible", None, "scholar_view", "netbible"),
        ("calvin", "sarna", "panel_open", "sarna"),
        ("calvin", "", "panel_open", "calvin"),
        (None, "mac", "panel_open", "macarthur"),
        ("calvin", "stranger", "panel_open", "stranger"),
        ("heb", None, "panel_open", None),
        (None, None, "panel_open", None),
        ("calvin", None, "word_tap", None),
    ],
)
def test_an_open_resolves_to_one_scholar_or_none(user, rows, panel, scholar_id, event, scholar):
    user.opened(panel, scholar_id=scholar_id, event=event)
    assert rows("stg_scholar_opens", "scholar_id") == ([(scholar,)] if scholar else [])


def test_a_thread_names_its_book_with_a_slash_or_a_colon(user, rows):
    for reference in ("romans/9", "romans:9", "1_samuel/3", None, ""):
        user.thread(ago(days=1), chapter_ref=reference)
    assert rows("chat_topics", "topic_id", "mentions") == [("1_samuel", 1), ("romans", 2)]


@pytest.mark.parametrize(
    "words",
    [
        "my divorce",
        "divorce",
        "Ann/3",
        "my-divorce/2",
        "job/1 and me",
        "job/1/me",
        "job/1\0me",
        "5/1",
    ],
)
def test_words_in_place_of_a_threads_chapter_stay_in_the_file(user, rows, words):
    for reference in (words, "romans/9:1-5"):
        user.thread(ago(days=1), chapter_ref=reference)
    assert rows("raw_amicus_threads", "chapter_ref") == [(None,), ("romans/9:1-5",)]
    assert rows("chat_topics", "topic_id", "mentions") == [("romans", 1)]
