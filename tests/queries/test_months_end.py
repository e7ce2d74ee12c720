"""`user_months` follows the calendar, which no profile does."""

from datetime import UTC, datetime, timedelta

from tests.helpers import refresh

NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)


def test_a_new_month_adds_everyones_row_and_rewrites_no_file(user):
    user.read("job", 1, at="2025-11-01 00:00:00")
    before = refresh(user.path.parent, NEW_YEAR - timedelta(seconds=1))
    assert before.table("user_months")["month"].to_list() == ["2025-11", "2025-12"]
    held = user.path.read_bytes()

    after = refresh(user.path.parent, NEW_YEAR)

    assert after.table("user_months")["month"].to_list() == ["2025-11", "2025-12", "2026-01"]
    assert user.path.read_bytes() == held
