from datetime import UTC, date, datetime, timedelta

from amicus.engine.columns import DECLARED
from amicus.userfile.targets import MONTHS
from tests.helpers import NOW, ago
from tests.queries.conftest import studied


def test_monthly_usage_has_a_row_for_each_utc_month_with_any_source_row(user, rows):
    user.used("2026-01-30", 4).used("2026-01-31", 3).used("2026-01-02", 0).used("2026-04-01", 0)
    user.thread("2026-02-01T01:00:00+02:00", "user", "assistant", "user")
    user.thread("2026-02-10 09:00:00")
    assert rows("monthly_usage", *MONTHS.columns) == [
        ("2026-01", 7, 2, 4, 2, 1, 1),
        ("2026-02", 0, 0, 0, 0, 0, 1),
        ("2026-04", 0, 0, 0, 0, 0, 0),
    ]


def test_study_activity_counts_each_kind_by_month(user, rows):
    user.read("job", 1, 2, at="2026-05-31 23:59:59").read("job", 3, at="2026-06-01 00:00:00")
    may = {"verse_ref": "job 1:1", "created_at": "2026-05-02T10:00:00Z"}
    user.insert("user_notes", *[may | {"note_text": "PRIVATE"}] * 3).insert("bookmarks", may)
    user.insert("verse_highlights", may | {"color": "blue", "created_at": "2026-07-01 00:00:00"})
    columns = ("month", "chapters_last_visited", "notes", "bookmarks", "highlights")
    assert rows("study_activity_monthly", *columns) == [
        ("2026-05", 2, 3, 1, 0),
        ("2026-06", 1, 0, 0, 0),
        ("2026-07", 0, 0, 0, 1),
    ]


def test_chat_topics_count_each_answer_once_for_each_scholar_that_it_cites(user, rows):
    user.thread(ago(days=1), "user", "assistant", chapter_ref="job/1", cites=["mac", "macarthur"])
    user.thread(ago(days=2), "assistant", cites=["macarthur", "calvin", None, 7, {"a": 1}, ""])
    assert rows("chat_topics", "kind", "topic_id", "mentions") == [
        ("book", "job", 1),
        ("scholar", "calvin", 1),
        ("scholar", "macarthur", 2),
    ]


def test_malformed_citations_are_reported_and_their_message_still_counts(user, rows):
    user.thread(ago(days=1), "assistant").thread(ago(days=1), "assistant", cites=["calvin"])
    user.sql("UPDATE amicus_messages SET citations_json = '[{', message_id = 'm' WHERE rowid = 1")
    assert rows("monthly_usage", "assistant_messages") == [(2,)]
    assert rows("chat_topics", "topic_id") == [("calvin",)]
    assert rows("rejected_rows", "source_table", "row_key") == [("amicus_messages", "m")]


def test_a_cited_panel_that_is_no_scholars_is_no_topic(user, rows):
    user.thread(ago(days=1), "assistant", cites=["heb", "mac", "ctx"])
    assert rows("chat_topics", "kind", "topic_id") == [("scholar", "macarthur")]


def test_usage_daily_has_each_good_counter_as_a_date(user, rows):
    user.used("2026-03-02", 0).used("2026-03-01", 3).used("2026-02-30", 1)
    assert rows("usage_daily", "day", "query_count") == [
        (date(2026, 3, 1), 3),
        (date(2026, 3, 2), 0),
    ]


def test_an_open_is_in_the_utc_month_in_which_its_session_began(user, rows):
    studied(user, "2026-05-31 23:59:59", "mac", "calvin", "heb")
    studied(user, "2026-06-01T01:00:00+02:00", "macarthur")
    studied(user, "2026-06-01 00:00:00", "mac")
    assert rows("scholar_opens_monthly", "month", "scholar_id", "opens") == [
        ("2026-05", "calvin", 1),
        ("2026-05", "macarthur", 2),
        ("2026-06", "macarthur", 1),
    ]


def test_an_open_with_no_time_counts_in_the_signals_and_in_no_month(user, rows):
    for start in ("2026-05-01 09:00:00", "soon", b"2026-05-01", "garbled"):
        studied(user, start, "calvin")
    user.sql("UPDATE study_sessions SET started_at = CAST(x'ff' AS TEXT) WHERE id = 4")
    event = {"event_type": "panel_open", "panel_type": "calvin", "timestamp_ms": 0}
    user.insert("study_session_events", event | {"session_id": 99}, event | {"session_id": "one"})
    assert rows("scholar_counts", "open_count") == [(6,)]
    assert rows("scholar_opens_monthly", "month", "opens") == [("2026-05", 1)]


def test_opens_count_in_a_file_without_the_table_of_sessions(user, rows):
    user.opened("calvin", 2).sql("ALTER TABLE study_sessions RENAME TO other")
    assert rows("scholar_counts", "open_count") == [(2,)]


def test_user_months_run_from_the_first_activity_to_the_present_with_zeros_between(user, rows):
    user.used("2026-05-01", 0).read("job", 1, 2, at="2026-08-31 23:59:59").used("2026-10-02", 4)
    user.thread("2026-10-03 09:00:00", "user", "assistant")
    user.insert("bookmarks", {"verse_ref": "job 1:1", "created_at": "2026-08-01 00:00:00"})
    user.journey("Exile", "2026-11-01 00:00:00", "2026-11-02 00:00:00", None)
    studied(user, "2026-11-05 09:00:00", "calvin", "calvin", "mac")
    assert rows("user_months", *DECLARED["user_months"].names()[1:]) == [
        ("2026-08", "2026-08", 0, True, 2, 0, 1, 0, 0, 0, 0, 0),
        ("2026-09", "2026-08", 1, False, 0, 0, 0, 0, 0, 0, 0, 0),
        ("2026-10", "2026-08", 2, True, 0, 0, 0, 0, 0, 0, 4, 1),
        ("2026-11", "2026-08", 3, True, 0, 0, 0, 0, 3, 2, 0, 0),
        ("2026-12", "2026-08", 4, False, 0, 0, 0, 0, 0, 0, 0, 0),
    ]


def test_a_month_joins_user_months_at_its_first_second(user, rows):
    user.read("job", 1, at=ago()).read("job", 2, at="2027-01-20 00:00:00")
    new_year = datetime(2027, 1, 1, tzinfo=UTC)
    assert rows("user_months", "month", as_of=new_year - timedelta(seconds=1)) == [("2026-12",)]
    assert rows("user_months", "month", as_of=new_year) == [("2026-12",), ("2027-01",)]


def test_an_absurd_date_makes_no_user_months(user, rows):
    for chapter, year in enumerate(("0001", "1970", "9999", "2026")):
        user.read("job", chapter, at=f"{year}-12-01 00:00:00")
    assert rows("user_months", "month", "chapters_last_visited") == [("2026-12", 1)]
    assert rows("user_months", "month", as_of=NOW.replace(year=9999)) == [("9999-12",)]
