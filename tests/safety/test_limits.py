"""The limits of the pipeline. Those on messages and imports are tested with the chats."""

from amicus import limits
from tests.helpers import User, refresh


def test_a_file_at_the_row_limit_is_written_and_one_past_it_is_refused(user, monkeypatch):
    monkeypatch.setattr(limits, "ROWS_PER_FILE", 1_000)
    user.read("psalms", *range(999)).used("2026-12-01", 1)
    past = User(user.path.with_name("past.db"))
    before = past.read("psalms", *range(1_000)).used("2026-12-01", 1).dump()

    report = refresh(user.path.parent).report

    assert report.failed == {"past.db": "has more than 1,000 rows to read, the limit for one file"}
    assert (report.written, past.dump()) == ({"user.db"}, before)


def test_a_file_with_too_much_text_to_read_is_refused(user, monkeypatch):
    monkeypatch.setattr(limits, "EXTRACT_BYTES_PER_FILE", 2**20)
    user.journey("x" * 2**20, None)

    report = refresh(user.path).report

    assert report.failed == {"user.db": "has more than 1 MiB to read, the limit for one file"}
