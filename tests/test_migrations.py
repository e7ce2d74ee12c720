import hashlib
import sqlite3

import pytest

import amicus
from amicus import sql
from amicus.sqlite import migrations
from tests.helpers import User, ago, refresh

APP_AMICUS_TABLES = ("partner_profile_cache", "amicus_threads", "amicus_messages", "amicus_usage")

# A released migration never changes. Add a line for each new one.
RELEASED = {
    "001_app_tables": "248d668f5bd3e03c",
    "002_pipeline_tables": "25ad22b6ba1f0c54",
    "003_session_tables": "99d8bad07f4be169",
    "004_message_forms": "43750e49fba6a89f",
}


def applied(user):
    return user.sql("SELECT version, name FROM amicus_pipeline_migrations")


def shape(user, table):
    indexes = user.sql(f"SELECT name, origin FROM pragma_index_list('{table}') ORDER BY name")
    return (
        user.sql(f"PRAGMA table_xinfo({table})"),
        user.sql(f"PRAGMA foreign_key_list({table})"),
        [(index, user.sql(f"PRAGMA index_xinfo({index[0]})")) for index in indexes],
    )


@pytest.fixture
def old_user(tmp_path):
    """From before the app had any Amicus table."""
    user = User(tmp_path / "old.db").read("genesis", 1, 2)
    for (table,) in user.sql(
        "SELECT name FROM sqlite_master WHERE type = 'table'"
        " AND (name LIKE 'amicus%' OR name = 'partner_profile_cache') ORDER BY rowid DESC"
    ):
        user.sql(f"DROP TABLE {table}")
    user.sql("DELETE FROM _migrations WHERE version > 14")
    return user


def test_migrations_are_append_only():
    found = {
        name: hashlib.sha256(sql.read(f"migrations/{name}").encode()).hexdigest()[:16]
        for name in migrations.names()
    }
    assert found == RELEASED


def test_a_new_file_gets_every_migration_and_repeating_changes_nothing(tmp_path, cli):
    path = tmp_path / "new.db"
    assert cli("init", path).code == 0
    before = User(path).dump()
    assert cli("init", path).code == 0
    assert applied(User(path)) == list(enumerate(migrations.names(), start=1))
    assert User(path).dump() == before


@pytest.mark.parametrize("table", APP_AMICUS_TABLES)
def test_an_app_table_that_we_create_has_the_apps_shape(old_user, user, table):
    refresh(old_user.path)
    assert shape(old_user, table) == shape(user, table)


def test_the_app_tables_that_we_create_keep_the_apps_constraints(old_user):
    refresh(old_user.path)
    with pytest.raises(sqlite3.IntegrityError):
        old_user.sql("UPDATE partner_profile_cache SET id = 2")
    with pytest.raises(sqlite3.IntegrityError):
        old_user.thread(ago(days=1), "system")


def test_an_old_file_loses_nothing_and_gains_only_amicus_tables(old_user):
    before = old_user.dump()
    refresh(old_user.path)
    after = old_user.dump()
    assert set(before) <= set(after)
    assert all("amicus_" in line or "partner_profile" in line for line in set(after) - set(before))
    assert old_user.sql("PRAGMA user_version") == [(0,)]


def test_a_run_leaves_every_row_of_the_apps_alone(user):
    user.with_all_six_sections().used("2026-12-01", 3).thread(ago(days=1), "user")
    before = user.dump()
    refresh(user.path)
    added = set(user.dump()) - set(before)
    assert set(before) <= set(user.dump())
    ours = ("amicus_pipeline_", "amicus_usage_monthly", "partner_profile_cache")
    assert all(any(name in line[:80] for name in ours) for line in added)


def test_a_cache_table_without_the_json_column_gains_it(user):
    user.sql("ALTER TABLE partner_profile_cache DROP COLUMN raw_signals_json")
    user.sql("INSERT INTO partner_profile_cache VALUES (1, 'old', 'hash', '2026-12-19')")
    profile = user.read("genesis", 1).profile()
    assert user.cached()[:2] == (profile.prose, profile.raw_signals_hash)


def test_migrations_roll_back_with_the_write_that_they_share(old_user):
    before = old_user.dump()
    with amicus.open(old_user.path) as db, pytest.raises(amicus.NotFoundError):
        db.chats.rename("no such thread", "Title")
    assert old_user.dump() == before


def test_reading_never_migrates(old_user):
    before = old_user.path.read_bytes()
    with amicus.open(old_user.path) as db:
        assert db.profile.inspect().raw_signals["total_chapters_read"] == 2
        assert db.profile.explain()[0].status == "included"
        assert db.usage.monthly() == []
    assert old_user.path.read_bytes() == before
