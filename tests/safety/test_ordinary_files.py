import os
import sqlite3
from contextlib import closing

import pytest

from tests.helpers import User, refresh
from tests.safety import files

NAMES = [
    "with spaces/my user.db",
    "what?mode=ro/#1.db",
    "100%/%41%2F.db",
    'it\'s "quoted"/a;b&c.db',
    "Ἰωάννης/用户 שלום.db",
    "[*]/year=2026/new\nline.db",
    "file:x/:memory:.db",
]


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_the_journal_mode_is_left_as_found_and_no_file_is_left_behind(reader, mode):
    reader.sql(f"PRAGMA journal_mode = {mode}")
    reader.sql("PRAGMA user_version = 26")
    before = files.contents(reader.path)

    assert refresh(reader.path).report.written.keys() == {"user.db"}

    assert list(reader.path.parent.iterdir()) == [reader.path]
    assert reader.sql("PRAGMA journal_mode") + reader.sql("PRAGMA user_version") == [(mode,), (26,)]
    after = files.contents(reader.path)
    app_tables = before.keys() - files.WRITTEN_BY_A_RUN - {"sqlite_master"}
    assert {t: after[t] for t in app_tables} == {t: before[t] for t in app_tables}
    assert files.lost(before, after) == []


def test_a_copy_with_its_wal_beside_it_is_read_whole(user):
    chapters = (f"INSERT INTO reading_progress VALUES ('ruth', {n}, '2026-01-01')" for n in (1, 2))
    files.with_unmerged_wal(user, *chapters)
    assert files.on_disk(user.path)[1]

    refresh(user.path)

    assert "Studied 2 chapters total" in user.cached()[0]
    assert user.sql("SELECT count(*) FROM reading_progress") == [(2,)]


def test_odd_paths_work_for_files_and_for_the_home(reader, tmp_path, monkeypatch):
    monkeypatch.setenv("AMICUS_HOME", str(tmp_path / "h[*]me=? #%41 'λ'"))
    source = tmp_path / "odd?#%"
    paths = [files.copy(reader.path, source / name) for name in NAMES]

    assert refresh(source).report.written.keys() == set(NAMES)

    assert sorted(path for path in source.rglob("*") if path.is_file()) == sorted(paths)
    assert {User(path).profile().cache_hit for path in paths} == {True}


def test_a_name_that_is_not_utf8_works(reader):
    try:
        reader.path.rename(reader.path.with_name(os.fsdecode(b"caf\xe9.db")))
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")

    assert refresh(reader.path.parent).report.written.keys() == {"caf\\xe9.db"}


def test_a_file_and_a_symlink_to_it_are_one_user(reader):
    reader.path.with_name("link.db").symlink_to(reader.path)

    report = refresh(reader.path.parent).report

    assert (report.users, report.failed) == (1, {})
    assert reader.cached() and files.integrity(reader.path) == "ok"


def test_every_older_schema_works_and_keeps_its_rows(reader, tmp_path):
    arrivals = {
        25: ("study_plan_items", "study_plans"),
        16: ("amicus_messages", "amicus_threads", "amicus_usage", "partner_profile_cache"),
        10: ("study_session_events",),
    }
    reader.sql("ALTER TABLE partner_profile_cache DROP COLUMN raw_signals_json")
    before = {}
    for version, tables in arrivals.items():
        for table in tables:
            reader.sql(f"DROP TABLE {table}")
        reader.sql("DELETE FROM _migrations WHERE version >= ?", version)
        path = files.copy(reader.path, tmp_path / "old" / f"v{version - 1}.db")
        before[path] = files.contents(path)

    refresh(tmp_path / "old")

    for path, held in before.items():
        after = files.contents(path)
        assert "Studied 13 chapters total" in User(path).cached()[0]
        assert set(files.lost(held, after)) <= {"sqlite_master"}  # The cache gains its column.
        assert after["_migrations"] == held["_migrations"] and "study_plans" not in after


def test_files_of_the_real_app_keep_every_row(app_database, tmp_path):
    names = {"fresh-v14.db", "reader-v14.db", "fresh-v26.db", "scholar.db"}
    before = {path: files.contents(path) for path in map(app_database, names)}

    assert refresh(tmp_path).report.written.keys() == names

    for path, held in before.items():
        assert (files.lost(held, files.contents(path)), files.integrity(path)) == ([], "ok")


def test_a_newer_schema_keeps_its_tables_and_columns(reader):
    reader.profile()
    with closing(sqlite3.connect(reader.path)) as app:
        app.create_function("is_verse", 1, bool, deterministic=True)
        app.executescript("""
            ALTER TABLE reading_progress ADD COLUMN seconds_spent INTEGER DEFAULT 5;
            ALTER TABLE partner_profile_cache ADD COLUMN device TEXT;
            UPDATE partner_profile_cache SET device = 'tablet';
            CREATE TABLE prayers (verse TEXT CHECK (is_verse(verse))) STRICT;
            CREATE INDEX idx_prayers ON prayers (verse);
            INSERT INTO prayers VALUES ('ruth 1');
            PRAGMA writable_schema = ON;
            INSERT INTO sqlite_master VALUES ('table', 'vectors', 'vectors', 0,
                'CREATE VIRTUAL TABLE vectors USING vec0(embedding float[3])');
        """)
    reader.insert(
        "reading_progress", {"book_id": "a", "chapter_num": 1, "completed_at": "2026-01-01"}
    )

    assert refresh(reader.path).report.failed == {}

    assert "Studied 14 chapters total" in reader.cached()[0]
    assert reader.sql("SELECT device FROM partner_profile_cache") == [("tablet",)]
    assert reader.sql("SELECT * FROM prayers") == [("ruth 1",)]


def test_other_storage_settings_give_the_same_profile(reader):
    pragmas = ("encoding = 'UTF-16'", "page_size = 512", "auto_vacuum = FULL")
    others = {reader.path.with_name(f"{n}.db"): pragma for n, pragma in enumerate(pragmas)}
    rows = "".join(line for line in reader.dump() if "notes_fts" not in line)
    for path, pragma in others.items():
        with closing(sqlite3.connect(path)) as con:
            con.executescript(f"PRAGMA {pragma}; {rows}")

    refresh(reader.path.parent)

    assert reader.cached() and {User(path).cached() for path in others} == {reader.cached()}
