import pytest

from amicus.sqlite.connection import Connection
from amicus.sqlite.fingerprint import has_wal_content
from amicus.sqlite.reading import read_file
from amicus.userfile.extract import extract
from tests.other_program import other_program
from tests.sqlite.programs import content, killed_after

WRITE = "INSERT INTO amicus_usage VALUES ('2026-01-01', 1)"


def days(connection):
    with connection.read() as con:
        return con.execute("SELECT count(*) FROM amicus_usage").fetchone()[0]


def test_a_file_at_rest_is_read_with_no_lock_and_no_file_beside_it(user):
    alone = "PRAGMA locking_mode = EXCLUSIVE", "BEGIN IMMEDIATE"
    with Connection.to_read(str(user.path)) as connection, connection.read():
        assert days(connection) == 0
        assert list(user.path.parent.iterdir()) == [user.path]
        killed_after(user.path, *alone)


def test_a_leftover_wal_is_read_and_left_as_it_was(user):
    killed_after(user.path, WRITE)
    before = content(user.path), sorted(user.path.parent.iterdir())
    assert read_file(str(user.path), days) == 1
    assert (content(user.path), sorted(user.path.parent.iterdir())) == before


def test_a_reader_that_outlasts_the_app_does_not_checkpoint_on_closing(user):
    with other_program(user.path) as app:
        connection = Connection.to_read(str(user.path))
        assert days(connection) == 0
        app(WRITE)
    before = user.path.stat().st_mtime_ns
    connection.close()
    assert user.path.stat().st_mtime_ns == before and has_wal_content(str(user.path))


def test_a_file_that_changes_under_a_read_is_read_again(user):
    seen = []

    def read(connection):
        with connection.read():
            seen.append(days(connection))
            if len(seen) == 1:
                with other_program(user.path) as app:
                    app(WRITE)
        return seen[-1]

    assert (read_file(str(user.path), read), seen) == (1, [0, 1])


def test_a_killed_writer_with_a_rollback_journal_is_rolled_back(user):
    user.sql("PRAGMA journal_mode = DELETE")
    large = "INSERT INTO amicus_usage VALUES (hex(zeroblob(200000)), 1)"
    killed_after(user.path, "PRAGMA cache_size = 1", "BEGIN", large)
    assert read_file(str(user.path), days) == 0


def test_only_a_file_with_the_apps_migrations_table_is_the_apps(user, tmp_path):
    def is_apps(connection):
        state, _ = extract(connection, sources=lambda state: ())
        return state.is_apps

    assert read_file(str(user.path), is_apps)
    with Connection.to_user_file(tmp_path / "ours.db", create=True) as ours:
        assert not is_apps(ours)


def created(path):
    return read_file(str(path), lambda connection: extract(connection, lambda _: ())[0].created)


def test_a_file_is_dated_by_its_first_migration_even_after_an_opt_out(user):
    user.sql("UPDATE _migrations SET applied_at = printf('2026-01-%02d 08:00:00', version)")
    user.insert("user_preferences", {"key": "amicusEnabled", "value": "0"})
    Connection.to_user_file(user.path, create=True).close()
    assert created(user.path) == "_migrations 2026-01-01 08:00:00"

    user.sql("DROP TABLE _migrations")
    [(ours,)] = user.sql("SELECT applied_at FROM amicus_pipeline_migrations WHERE version = 1")
    assert created(user.path) == f"amicus_pipeline_migrations {ours}"


@pytest.mark.parametrize(
    "change",
    [
        "DROP TABLE _migrations",
        "DELETE FROM _migrations",
        "ALTER TABLE _migrations RENAME applied_at TO ran_at",
        "UPDATE _migrations SET applied_at = NULL",
        "UPDATE _migrations SET applied_at = hex(zeroblob(100))",
    ],
)
def test_a_file_whose_migrations_have_no_time_has_no_date(user, change):
    user.sql(change)
    assert created(user.path) == ""
