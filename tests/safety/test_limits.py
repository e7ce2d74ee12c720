"""The limits of the pipeline. Those on messages and imports are tested with the chats."""

import json
import shutil
import tracemalloc

import pytest

from amicus import FileError, limits
from tests.helpers import User, refresh
from tests.sqlite.source_rows import rows_of


def test_a_file_at_the_row_limit_is_written_and_one_past_it_is_refused(user, monkeypatch):
    monkeypatch.setattr(limits, "ROWS_PER_FILE", 1_000)
    user.read("psalms", *range(999)).used("2026-12-01", 1)
    past = User(user.path.with_name("past.db"))
    before = past.read("psalms", *range(1_000)).used("2026-12-01", 1).dump()

    report = refresh(user.path.parent).report

    assert report.failed == {"past.db": "has more than 1,000 rows to read, the limit for one file"}
    assert (set(report.written), past.dump()) == ({"user.db"}, before)


def test_a_file_with_too_much_text_to_read_is_refused(user, monkeypatch):
    monkeypatch.setattr(limits, "EXTRACT_BYTES_PER_FILE", 2**20)
    user.journey("x" * 2**20, None)

    with pytest.raises(
        FileError, match=r"user\.db: has more than 1 MiB to read, the limit for one file"
    ):
        rows_of(user.path)


def refusal_and_peak_bytes(path):
    tracemalloc.start()
    try:
        with pytest.raises(FileError) as refused:
            rows_of(path)
        return refused.value.cause, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "insert",
    [
        "reading_progress (book_id, chapter_num, completed_at) VALUES ('job', 1, {})",
        "reading_progress (book_id, chapter_num, completed_at) VALUES (CAST({} AS BLOB), 1, '')",
        "amicus_messages VALUES ('m', 't', 'assistant', 'Yes.', {}, NULL, '2026-12-01')",
    ],
    ids=["text", "blob", "citations"],
)
def test_a_huge_value_is_refused_before_it_is_loaded(user, monkeypatch, insert):
    monkeypatch.setattr(limits, "VALUE_BYTES", 2**20)
    user.insert("amicus_threads", {"thread_id": "t", "title": "Job"})
    user.sql("INSERT INTO " + insert.format("hex(zeroblob(5000000))"))

    cause, peak = refusal_and_peak_bytes(user.path)

    assert cause == "has a value of more than 1 MiB, the limit for one value"
    assert peak < 2**20


def test_many_long_values_are_refused_before_they_are_loaded(user, monkeypatch):
    monkeypatch.setattr(limits, "EXTRACT_BYTES_PER_FILE", 2**20)
    user.read("psalms", *range(100), at="x" * 100_000)

    cause, peak = refusal_and_peak_bytes(user.path)

    assert cause == "has more than 1 MiB to read, the limit for one file"
    assert peak < 2**20


def test_a_huge_preference_fails_its_file_alone_and_a_huge_note_fails_none(user, monkeypatch):
    monkeypatch.setattr(limits, "VALUE_BYTES", 2**20)
    user.insert("user_notes", {"verse_ref": "job 1", "note_text": "x" * 10_000_000})
    huge = {"key": "amicus_opt_in_accepted_at", "value": "x" * 2_000_000}
    User(user.path.with_name("huge.db")).insert("user_preferences", huge)

    report = refresh(user.path.parent).report

    assert report.failed == {"huge.db": "has a value of more than 1 MiB, the limit for one value"}
    assert set(report.written) == {"user.db"}


@pytest.mark.parametrize(
    ("sizes", "limit"), [([10_000_000], "one value"), ([500_000] * 20, "one file")]
)
def test_a_huge_column_fails_its_file_by_name_and_its_neighbour_is_written(
    user, monkeypatch, sizes, limit
):
    monkeypatch.setattr(limits, "VALUE_BYTES", 2**20)
    monkeypatch.setattr(limits, "EXTRACT_BYTES_PER_FILE", 2**21)
    for chapter, size in enumerate(sizes):
        User(user.path.with_name("huge.db")).read("job", chapter, at="x" * size)

    report = refresh(user.path.parent).report

    assert report.failed.keys() == {"huge.db"} and f"limit for {limit}" in report.failed["huge.db"]
    assert report.written.keys() == {"user.db"}


def test_a_column_may_be_longer_than_the_limit_for_one_value(user, monkeypatch):
    monkeypatch.setattr(limits, "VALUE_BYTES", 10_000)
    user.read("psalms", *range(1_000))
    assert json.loads(rows_of(user.path).columns["raw_reading_progress"][1]) == list(range(1_000))


def test_an_endless_view_is_refused(user, monkeypatch):
    monkeypatch.setattr(limits, "ROWS_PER_FILE", 1_000)
    user.sql("DROP TABLE study_depth")
    user.sql(
        "CREATE VIEW study_depth AS WITH RECURSIVE rows(panel_type) AS"
        " (SELECT 'heb' UNION ALL SELECT 'heb' FROM rows) SELECT * FROM rows"
    )
    with pytest.raises(FileError, match="more than 1,000 rows"):
        rows_of(user.path)


def test_a_very_long_name_is_written_or_fails_by_name_and_the_rest_are_written(user):
    long, too_long = "x" * 247 + ".db", "y" * 252 + ".db"
    for name in (long, too_long):
        shutil.copy(user.read("job", 1).path, user.path.with_name(name))

    report = refresh(user.path.parent).report

    assert set(report.written) == {"user.db", long}
    assert list(report.failed) == [too_long] and "name is too long" in report.failed[too_long]
