from pathlib import Path

import amicus
from amicus.demo import create_app_file

RULES = Path(__file__).with_name("rules.toml")
# With fewer than five chapters, a profile is a newcomer's, and leaves out most sections.
CHAPTERS = [
    {"book_id": "mark", "chapter_num": number, "completed_at": "2026-12-01 08:00:00"}
    for number in range(1, 6)
]


def prose_after(path, *minutes):
    sessions = [{"chapter_id": "mark_1", "duration_ms": each * 60_000} for each in minutes]
    create_app_file(path, reading_progress=CHAPTERS, study_sessions=sessions)
    with amicus.open(path, rules=RULES) as db:
        return db.profile.generate(as_of="2026-12-20T12:00:00Z").prose


def test_the_profile_adds_up_the_minutes(tmp_path):
    assert prose_after(tmp_path / "user.db", 10, 15).endswith("Has studied for 25 minutes.")


def test_fewer_than_ten_minutes_are_not_mentioned(tmp_path):
    assert "minutes" not in prose_after(tmp_path / "user.db", 9)
