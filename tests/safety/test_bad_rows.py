import shutil
import sqlite3
from contextlib import closing
from itertools import product

from amicus.userfile.sources import SOURCES
from tests.helpers import User, refresh
from tests.safety import files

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

EDGES = [
    "0001-01-01 00:00:00",
    "0001-01-01T00:00:00+23:59",
    "9999-12-31 23:59:59",
    "9999-12-31T23:59:59-23:59",
    "9999-12-31",
    "2026-12-20 23:59:60",
    "",
    "\0",
    "a\u2028b\n",
    "\U0001f600" * 2_000,
    '[{"scholar_id": "\\ud83d"}, 1, "x", {"scholar_id": {}}]',
    '{"scholar_id": "calvin"}',
    "[" * 3_000,
    2**53 - 1,
    -(2**63),
    2**63 - 1,
    float("inf"),
    b"\xff",
    None,
]
CELLS = sorted(
    {(s.table, c.name) for s in SOURCES if not s.query for c in s.columns if c.name != "rowid"}
    | {("amicus_messages", "citations_json")}
)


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
    alone, source = files.reader(tmp_path / "alone.db").path, tmp_path / "source"
    neighbour = files.copy(alone, source / "neighbour.db")
    for number, ((table, column), value) in enumerate(product(CELLS, EDGES)):
        with closing(sqlite3.connect(files.copy(alone, source / f"{number}.db"))) as con, con:
            con.executescript("PRAGMA ignore_check_constraints = ON; PRAGMA synchronous = OFF")
            con.execute(f"UPDATE OR IGNORE {table} SET {column} = ?", (value,))
    refresh(alone)

    report = refresh(source, workers=1).report

    assert (report.failed, len(report.written)) == ({}, len(CELLS) * len(EDGES) + 1)
    assert files.contents(neighbour) == files.contents(alone)
    shutil.rmtree(source)  # Pytest would keep these 200 MB.
