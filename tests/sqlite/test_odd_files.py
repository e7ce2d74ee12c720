"""Files that are replaced while open, have views for tables, or have very long names."""

import json
import shutil

import pytest

import amicus
from amicus import demo
from amicus.sqlite.connection import Connection
from amicus.userfile.sources import SOURCES
from tests.helpers import NOW, User
from tests.sqlite.programs import content
from tests.sqlite.source_rows import rows_of

USES = {
    "write": lambda db: db.chats.create_thread(title="Late"),
    "clear": lambda db: db.chats.clear(),
    "read": lambda db: db.chats.list_threads(),
}


@pytest.fixture
def backup(tmp_path):
    return User(tmp_path / "backup" / "user.db").read("psalms", *range(1, 1_000))


@pytest.mark.parametrize("wrote_before", [False, True])
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_file_replaced_by_a_rename_is_refused_and_the_new_one_is_whole(
    user, backup, use, wrote_before
):
    whole = content(backup.path)
    with amicus.open(user.path) as db:
        if wrote_before:
            db.chats.create_thread(title="Early")
        backup.path.replace(user.path)
        for _ in range(2):
            with pytest.raises(amicus.FileError, match="replaced while open"):
                use(db)
        assert user.sql("PRAGMA integrity_check") == [("ok",)]
    assert content(user.path) == whole


def test_closing_puts_our_commits_in_the_file_that_was_moved_aside(user, backup):
    whole, aside = content(backup.path), user.path.with_name("aside.db")
    with amicus.open(user.path) as db:
        db.chats.create_thread(title="Early")
        user.path.rename(aside)
        backup.path.rename(user.path)
    assert content(user.path) == whole
    assert User(aside).sql("SELECT title FROM amicus_threads") == [("Early",)]


def test_a_file_replaced_during_a_write_gets_no_commit(user, backup):
    whole = content(backup.path)
    refused = pytest.raises(amicus.FileError, match="replaced while open")
    with Connection(user.path) as connection, refused, connection.write():
        backup.path.replace(user.path)
    assert content(user.path) == whole


def test_a_write_to_a_deleted_file_is_refused(user):
    with amicus.open(user.path) as db:
        user.path.unlink()
        with pytest.raises(amicus.FileError, match="deleted"):
            db.chats.create_thread()


@pytest.fixture(scope="module")
def full_history(tmp_path_factory):
    return demo.generate(tmp_path_factory.mktemp("full"), 1, as_of=NOW)[0]


def as_view(user, table, columns="*"):
    user.sql(f"ALTER TABLE {table} RENAME TO stored_{table}")
    user.sql(f"CREATE VIEW {table} AS SELECT {columns} FROM stored_{table}")


def test_views_give_the_rows_and_the_profile_that_tables_give(full_history, tmp_path):
    def without_rowids(path):
        found = rows_of(path)
        assert not found.bad_rows
        return {
            (source.name, column.name): json.loads(array)
            for source in SOURCES
            for column, array in zip(source.columns, found.columns[source.name], strict=True)
            if column.name != "rowid"
        }

    tables, views = (User(shutil.copy(full_history, tmp_path / name)) for name in ("t.db", "v.db"))
    for table in {source.table for source in SOURCES}:
        as_view(views, table)

    assert without_rowids(views.path) == without_rowids(tables.path)
    assert "New to" not in tables.profile().prose
    assert views.profile().prose == tables.profile().prose
    assert views.cached() == tables.cached() is not None


@pytest.mark.parametrize(("columns", "rowids"), [("*", [1, 2]), ("rowid, *", [2, 3])])
def test_a_view_is_numbered_unless_it_has_a_rowid_and_its_bad_rows_are_named(user, columns, rowids):
    user.read("job", 1, 2, 3, 4).sql("DELETE FROM reading_progress WHERE chapter_num = 1")
    user.sql("UPDATE reading_progress SET completed_at = x'00' WHERE chapter_num = 4")
    as_view(user, "reading_progress", columns.replace("rowid", "rowid AS rowid"))

    found = rows_of(user.path)

    assert json.loads(found.columns["raw_reading_progress"][-1]) == rowids
    assert found.bad_rows == [("reading_progress", "job 4", "completed_at is not text")]


def test_a_view_that_lacks_a_column_is_named(user):
    as_view(user, "reading_progress", "book_id, completed_at")
    with pytest.raises(amicus.FileError, match="reading_progress has no column chapter_num"):
        rows_of(user.path)


def test_an_opt_out_in_a_view_holds(user):
    user.read("job", 1).insert("user_preferences", {"key": "amicusEnabled", "value": "0"})
    as_view(user, "user_preferences")
    assert user.profile().opted_out


@pytest.mark.parametrize("length", [250, 251, 252, 255])
def test_a_long_name_is_read_and_is_written_if_its_wal_can_be_named(user, length):
    path = user.read("job", 1).path.rename(user.path.with_name("é" * 100 + "x" * (length - 200)))
    assert rows_of(path).columns["raw_reading_progress"][0] == '["job"]'
    with amicus.open(path) as db:
        if length <= 251:
            assert db.chats.create_thread() in db.chats.list_threads()
        else:
            with pytest.raises(amicus.FileError, match="name is too long"):
                db.chats.create_thread()
