import re

import pytest

from amicus import AmicusError, InvalidInputError, demo
from tests.demo.conftest import query


def structure(path):
    found = {}
    for kind, name, sql in query(path, "SELECT type, name, sql FROM sqlite_master"):
        pragmas = ["table_xinfo", "foreign_key_list"] if kind == "table" else ["index_xinfo"]
        found[name] = {
            pragma: query(path, f"SELECT * FROM pragma_{pragma}(?)", name) for pragma in pragmas
        }
        found[name]["indexes"] = sorted(
            row[1:] for row in query(path, "SELECT * FROM pragma_index_list(?)", name)
        )
        # No pragma shows checks, AUTOINCREMENT or the condition of a partial index.
        found[name]["sql"] = re.sub(r"--.*|\s", "", sql or "")
    return found


@pytest.fixture
def path(tmp_path):
    demo.create_app_file(tmp_path / "user.db")
    return tmp_path / "user.db"


def test_the_schema_is_the_apps(path, app_database):
    assert structure(path) == structure(app_database("fresh-v26.db"))


def test_a_new_file_is_at_version_26_in_wal_mode_and_alone(path):
    assert list(path.parent.iterdir()) == [path]
    assert query(path, "SELECT version FROM _migrations") == [(n,) for n in range(1, 27)]
    assert query(path, "PRAGMA journal_mode") == [("wal",)]
    assert query(path, "PRAGMA integrity_check") == [("ok",)]


def test_an_existing_file_is_not_replaced(path):
    query(path, "INSERT INTO bookmarks (verse_ref) VALUES ('john 1:1')")
    with pytest.raises(AmicusError, match="already exists"):
        demo.create_app_file(path)
    assert query(path, "SELECT verse_ref FROM bookmarks") == [("john 1:1",)]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(AmicusError, match=r"nowhere.*cannot be written"):
        demo.create_app_file(tmp_path / "nowhere" / "user.db")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ({"study_sesions": []}, "no such table: study_sesions"),
        ({"study_sessions": [{}]}, "NOT NULL .* study_sessions.chapter_id"),
        ({"study_sessions": {"chapter_id": "john/1"}}, "study_sessions must be a list of rows"),
        ({"study_sessions": None}, "study_sessions must be a list of rows"),
        ({"study_sessions": [("john/1",)]}, "each row for study_sessions must be a dict"),
        ({"study_sessions": [{0: "john/1"}]}, "each row for study_sessions must be a dict"),
        ({"study_sessions": [{"id": 2**70}]}, "study_sessions cannot be stored: .* too large"),
    ],
)
def test_rows_of_the_wrong_shape_are_named_and_leave_no_file(tmp_path, rows, cause):
    with pytest.raises(InvalidInputError, match=cause):
        demo.create_app_file(tmp_path / "user.db", **rows)
    assert list(tmp_path.iterdir()) == []


def test_an_error_in_the_callers_own_rows_passes_through_and_leaves_no_file(tmp_path):
    with pytest.raises(KeyError):
        demo.create_app_file(tmp_path / "user.db", bookmarks=(each["row"] for each in [{}]))
    assert list(tmp_path.iterdir()) == []
