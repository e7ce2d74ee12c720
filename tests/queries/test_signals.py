import hashlib
from datetime import UTC, datetime

from tests.helpers import User, ago
from tests.queries.conftest import tables_of


def test_the_30_day_window_compares_instants_and_not_text(user):
    user.read("job", 1, at="2026-03-01T01:00:00Z").read("job", 2, at="2026-03-01 13:00:00")
    profile = user.profile(as_of=datetime(2026, 3, 31, 12, tzinfo=UTC))
    assert profile.raw_signals["last_30_day_chapters"] == 1


def test_a_window_includes_its_start_and_visits_less_than_a_day_ahead(user, rows):
    user.read("job", 1, at=ago(days=30, seconds=1)).read("job", 2, at=ago(days=30))
    user.read("job", 3, at=ago(days=14, seconds=1)).read("job", 4, at=ago(days=14))
    user.read("job", 5, at=ago(days=-1, seconds=1)).read("job", 6, at=ago(days=-1))
    assert rows("book_counts", "chapters_read", "recently_read") == [(6, 4)]
    assert rows("current_focus", "chapters_in_range") == []
    user.read("job", 7, at=ago(days=1))
    assert rows("current_focus", "chapters_in_range") == [(3,)]


def test_a_tie_for_focus_goes_to_the_first_book(user, rows):
    user.read("ruth", 1, 2, 3, at=ago(days=1)).read("acts", 1, 2, 3, at=ago(days=5))
    assert rows("current_focus", "book_id") == [("acts",)]


def test_recent_chapters_are_newest_first_then_by_book_then_last_chapter(user, rows):
    user.read("ruth", 1, 2, at=ago(days=2)).read("acts", 9, 10, at=ago(days=2))
    user.read("job", 1, at=ago(days=1)).read("psalms", *range(1, 9), at=ago(days=3))
    assert rows("recent_chapters", "book_id", "chapter_num") == [
        *(("job", 1), ("acts", 10), ("acts", 9), ("ruth", 2), ("ruth", 1)),
        *(("psalms", chapter) for chapter in (8, 7, 6, 5, 4)),
    ]


def test_top_scholars_are_five_by_count_then_id_and_shares_count_them_all(user):
    for panel in ("waltke", "sarna", "moo", "fee", "alter", "robertson"):
        user.opened(panel, 2)
    signals = user.opened("calvin", 6).profile().raw_signals
    top = [entry["scholar_id"] for entry in signals["top_scholars_opened"]]
    assert top == ["calvin", "alter", "fee", "moo", "robertson"]
    others = dict.fromkeys(("Jewish", "Evangelical", "Pentecostal", "Literary"), 0.125)
    assert signals["tradition_distribution"] == {"Reformed": 0.5, **others}


def test_genre_shares_count_chapters_of_known_books(user):
    signals = user.read("genesis", 1, 2, 3).read("romans", 1).read("tobit", 1).profile().raw_signals
    assert signals["genre_distribution"] == {"theological_narrative": 0.75, "epistle": 0.25}
    assert signals["total_chapters_read"] == 5


def test_shares_are_the_exact_quotient_alone_or_in_a_batch(tmp_path):
    # Multiplying by a reciprocal gets each of these wrong in the last digit.
    counts = [(49, 0), (28, 125), (25, 114), (5, 1)]
    users = [
        User(tmp_path / f"{n}.db").read("john", *range(a)).read("psalms", *range(b))
        for n, (a, b) in enumerate(counts)
    ]
    right = [[n / (a + b) for n in (a, b) if n] for a, b in counts]

    def shares(*batch):
        lists = tables_of(*batch)("profile_signals")["genre_distribution"].to_list()
        return [[entry["share"] for entry in entries] for entries in lists]

    assert shares(*users) == [shares(user)[0] for user in users] == right


def test_a_share_of_one_is_hashed_as_1(user):
    profile = user.read("romans", 1, at="2026-01-01 00:00:00").profile()
    canonical = (
        '{"active_journey":null,"completed_journeys":[],"current_focus":null,'
        '"genre_distribution":{"epistle":1},"last_30_day_chapters":0,"recent_chapters":'
        '[{"book_id":"romans","chapter_num":1,"last_visit":"2026-01-01 00:00:00"}],'
        '"top_scholars_opened":[],"total_chapters_read":1,"tradition_distribution":{}}'
    )
    assert profile.raw_signals_hash == hashlib.sha256(canonical.encode()).hexdigest()


def test_a_very_old_visit_keeps_four_digits_in_its_year(user, rows):
    user.read("job", 1, at="0030-04-07 09:00:00")
    assert rows("recent_chapters", "last_visit") == [("0030-04-07 09:00:00",)]


def test_completed_journeys_are_distinct_titles_by_their_latest_completion(user):
    user.journey("Twice", ago(days=50)).journey("Twice", ago(days=60), ago(days=1))
    user.journey("Tied B", ago(days=20), archived=ago(days=19)).journey("Tied A", ago(days=20))
    user.journey("No items").journey("Open", ago(days=3), None)
    user.journey("A book", ago(days=3), plan_type="book")
    assert user.profile().raw_signals["completed_journeys"] == ["Tied A", "Tied B", "Twice"]


def test_the_active_journey_is_the_unarchived_open_one_with_the_latest_activity(user):
    def active():
        return user.profile().raw_signals["active_journey"]

    user.journey("Archived", None, created=ago(days=1), archived=ago(hours=1))
    user.journey("No items", created=ago(days=1))
    assert active() is None
    user.journey("Created lately", None, created=ago(days=5))
    assert active() == "Created lately"
    user.journey("Worked on lately", ago(days=4), None, created=ago(days=80))
    assert active() == "Worked on lately"
    user.journey("A tie", None, created=ago(days=4))
    assert active() == "A tie"
