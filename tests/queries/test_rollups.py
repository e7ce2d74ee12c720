from amicus.userfile.targets import MONTHS
from tests.helpers import ago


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
