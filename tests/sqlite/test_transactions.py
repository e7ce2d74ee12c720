import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import amicus
from amicus.sqlite import migrations
from amicus.sqlite.connection import Connection
from amicus.sqlite.schema import read_schema
from tests.other_program import other_program

SCHEMA = "SELECT name, sql FROM sqlite_master ORDER BY name"
TABLES = sorted(migrations.all_tables())


def lost_tables(connection):
    with connection.read() as con:
        return migrations.lost_tables(read_schema(con))


def test_a_write_that_waits_for_a_lock_lets_other_threads_read(connection, monkeypatch):
    waiting, sleep = threading.Event(), time.sleep
    monkeypatch.setattr(time, "sleep", lambda seconds: (waiting.set(), sleep(seconds)))

    def write():
        with connection.write() as con:
            con.execute("DELETE FROM amicus_usage")

    writer = threading.Thread(target=write)
    with other_program(connection.path) as app:
        app("BEGIN IMMEDIATE")
        writer.start()
        assert waiting.wait(10)
        assert "amicus_usage" in connection.tables()
        app("COMMIT")
        writer.join()
        assert app("SELECT count(*) FROM amicus_usage") == [[0]]


def test_a_write_can_wait_less_than_its_connection(connection):
    with other_program(connection.path) as app:
        app("BEGIN IMMEDIATE")
        with pytest.raises(amicus.LockedError, match=r"0\.01 seconds"), connection.write(0.01):
            pytest.fail("got the lock")


def test_a_read_with_a_timeout_waits_for_neither_a_thread_nor_a_program(user):
    user.sql("PRAGMA journal_mode = DELETE")
    with Connection(user.path) as connection, other_program(user.path) as app:

        def read():
            with connection.read(0) as con:
                return con.execute("SELECT count(*) FROM amicus_usage").fetchone()

        with ThreadPoolExecutor() as pool, connection.one_thread():
            assert "another thread" in str(pool.submit(read).exception(10))
        app("BEGIN EXCLUSIVE")
        with pytest.raises(amicus.LockedError, match="another program"):
            read()
        app("COMMIT")
        assert read() == (0,)


def test_checking_the_pages_leaves_the_write_lock_free(connection):
    """It fails on SQLite 3.44 without `query_only`."""
    with other_program(connection.path) as app, connection.read():
        connection.require_sound()
        app("DELETE FROM amicus_usage")


def test_every_table_of_our_migrations_is_known(tmp_path):
    with Connection.to_user_file(tmp_path / "new.db", create=True) as connection:
        assert connection.tables() == {*TABLES, "amicus_pipeline_migrations"}


@pytest.mark.parametrize("table", TABLES)
def test_the_next_write_makes_a_dropped_table_again(tmp_path, table):
    path = tmp_path / "new.db"
    with Connection.to_user_file(path, create=True) as connection, other_program(path) as app:
        with connection.write():
            whole = app(SCHEMA)
        app(f"DROP TABLE {table}")
        assert lost_tables(connection) == {table}
        with pytest.raises(ZeroDivisionError), connection.write():
            raise ZeroDivisionError
        with connection.write():
            pass
        assert app(SCHEMA) == whole
        assert not lost_tables(connection)


def test_init_makes_a_dropped_table_again(user, cli):
    cli("init", user.path)
    user.sql("DROP TABLE amicus_usage_monthly")
    assert cli("init", user.path).code == 0
    assert user.sql("SELECT * FROM amicus_usage_monthly") == []


def test_a_file_that_we_never_wrote_has_lost_nothing(user):
    with Connection(user.path) as connection:
        assert not lost_tables(connection)
