from tests.helpers import User, refresh
from tests.safety import extremes, files

NOT_UTF8 = "CAST(x'ff' AS TEXT)"
TIME = "'2026-12-01 10:00:00'"
PLAN = "'journey', 's'"
BAD_ROWS = {
    "reading_progress (book_id, chapter_num, completed_at)": [
        ("'ruth', 1, 'yesterday'", "ruth 1", "completed_at is not a time"),
        ("'ruth', 2, '2026-02-30 10:00:00'", "ruth 2", "completed_at is not a time"),
        ("'ruth', 3, x'00'", "ruth 3", "completed_at is not text"),
        (f"'ruth', 'four', {TIME}", "ruth four", "chapter_num is not an integer"),
        (f"'ruth', 5.5, {TIME}", "ruth 5.5", "chapter_num is not an integer"),
        (f"{NOT_UTF8}, 6, {TIME}", "\\xff 6", "book_id is not valid UTF-8"),
    ],
    "study_session_events (id, session_id, event_type, panel_type, timestamp_ms)": [
        (f"901, 1, 'panel_open', {NOT_UTF8}, 0", "901", "panel_type is not valid UTF-8"),
        ("902, 1, x'00', 'calvin', 0", "902", "event_type is not text"),
    ],
    "study_sessions (id, chapter_id, started_at)": [
        ("901, 'ruth_1', x'00'", "901", "started_at is not text"),
    ],
    "study_plans (id, plan_type, source_id, title, default_mode, created_at)": [
        (f"'a', {PLAN}, {NOT_UTF8}, 'deep', {TIME}", "a", "title is not valid UTF-8"),
        (f"'b', {PLAN}, 'Exile', 'deep', '2026-13-01'", "b", "created_at is not a time"),
    ],
    "study_plan_items (plan_id, item_num, kind, ref_json, completed_at)": [
        ("'b', 1, 'session', '{}', 'done'", "b 1", "completed_at is not a time"),
    ],
    "user_notes (id, verse_ref, note_text, created_at)": [
        ("901, 'ruth 1', 'PRIVATE', NULL", "901", "created_at is not text"),
    ],
    "bookmarks (id, verse_ref, created_at)": [
        ("901, 'ruth 1', 1767225600", "901", "created_at is not a time"),
    ],
    "amicus_threads (thread_id, title, created_at)": [
        ("'t', 'PRIVATE', '2026-12-01 25:00:00'", "t", "created_at is not a time"),
    ],
    "amicus_threads (thread_id, title, chapter_ref)": [
        ("'u', 'PRIVATE', x'00'", "u", "chapter_ref is not text"),
    ],
    "amicus_messages (message_id, thread_id, role, content, created_at)": [
        ("'m', 't', 'user', 'PRIVATE', ''", "m", "created_at is not a time"),
    ],
    "amicus_usage (day, query_count)": [
        ("'2026-12-02', 'n/a'", "2026-12-02", "query_count is not an integer"),
        ("'2026-12-03', 2.5", "2026-12-03", "query_count is not an integer"),
        ("'2026-12-04', -1", "2026-12-04", "query_count is negative"),
        ("'2026-02-30', 1", "2026-02-30", "day is not a YYYY-MM-DD date"),
        ("NULL, 1", "NULL", "day is not text"),
    ],
}


def test_bad_rows_of_every_kind_are_reported_by_table_and_key_and_change_nothing(reader):
    twin = User(files.copy(reader.path, reader.path.with_name("twin.db")))
    inserts = [
        f"INSERT INTO {into} VALUES ({row[0]})" for into in BAD_ROWS for row in BAD_ROWS[into]
    ]
    files.with_unmerged_wal(reader, *inserts)

    run = refresh(reader.path.parent)

    assert run.table("rejected_rows").rows() == sorted(
        ("user.db", into.split()[0], key, reason)
        for into, rows in BAD_ROWS.items()
        for _, key, reason in rows
    )
    assert run.report.failed == {}
    assert (reader.cached(), reader.months()) == (twin.cached(), twin.months())


def test_no_extreme_value_in_any_column_stops_its_user_or_reaches_another(tmp_path):
    cases = extremes.CASES[::7]  # Every column and every value. `make soak` has every pair.

    report, is_neighbour_unaffected = extremes.run_on(tmp_path, cases)

    assert (report.failed, len(report.written)) == ({}, len(cases) + 1)
    assert is_neighbour_unaffected
