import os
import sqlite3
from contextlib import closing

import pytest

import amicus
from amicus.sqlite import checks
from tests.helpers import NOW, User, refresh
from tests.safety import damage, files

NOT_SQLITE = "not a SQLite database (or it is encrypted)"
CORRUPT = "the database is corrupt or truncated"
NEWER = "INSERT INTO amicus_pipeline_migrations (version, name) VALUES (99, 'later')"


def scripture(path):
    with closing(sqlite3.connect(path)) as con:
        con.executescript("PRAGMA journal_mode = WAL; CREATE TABLE books (id TEXT)")
    return files.with_unmerged_wal(User(path), "INSERT INTO books VALUES ('ruth')").path


def test_each_damaged_file_is_listed_and_left_alone_or_written_without_loss(tmp_path):
    tally = damage.damage_files(tmp_path, 45)

    assert tally.harmed == []
    assert tally.causes.keys() >= {CORRUPT, NOT_SQLITE}
    assert tally.written and tally.good == 5


def test_without_the_check_of_its_pages_a_damaged_file_would_lose_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "require_sound", lambda handle: None)
    monkeypatch.setattr(damage, "DAMAGES", [damage.false_free_page])
    monkeypatch.setattr(damage, "SCENES", [files.reader])

    assert damage.damage_files(tmp_path, 20).harmed


def test_the_command_lists_each_bad_file_writes_the_rest_and_exits_1(reader, cli):
    folder, whole = reader.path.parent, reader.path.read_bytes()
    (folder / "cut.db").write_bytes(whole[: len(whole) // 2])
    (folder / "empty.db").touch()
    (folder / "encrypted.db").write_bytes(whole[::-1])
    (folder / "gone.db").symlink_to("nowhere")
    (folder / "loop.db").symlink_to("loop.db")
    os.mkfifo(folder / "pipe.db")
    files.copy(reader.path, folder / "read-only.db").chmod(0o444)
    User(folder / "column.db").sql("ALTER TABLE reading_progress DROP COLUMN completed_at")
    scripture(folder / "scripture.db")
    others = [path for path in folder.glob("*.db") if path.is_file() and path != reader.path]
    before = list(map(files.on_disk, others))

    result = cli("run", folder, "--as-of", NOW.isoformat(), "--json", "--no-history")

    assert {f["path"].removeprefix(f"{folder}/"): f["error"] for f in result.json["failed"]} == {
        "column.db": "table reading_progress has no column completed_at",
        "cut.db": CORRUPT,
        "empty.db": "not a SQLite database: the file is empty",
        "encrypted.db": NOT_SQLITE,
        "gone.db": "no such file",
        "loop.db": "too many levels of symbolic links",
        "pipe.db": "not a file",
        "read-only.db": "the file is read-only",
    }
    assert result.json["skipped"] == [str(folder / "scripture.db")]
    assert (result.code, result.json["written"]) == (1, 1)
    assert reader.cached() and list(map(files.on_disk, others)) == before


@pytest.mark.parametrize(
    "command", [["run", "--no-history"], ["profile", "show"], ["usage"], ["chats", "list"]]
)
def test_another_database_named_directly_is_refused_and_left_alone(tmp_path, cli, command):
    path = scripture(tmp_path / "scripture.db")
    before = files.on_disk(path)

    result = cli(*command, path)

    assert result.err == f"amicus: {path}: not a user.db: it has none of the app's tables\n"
    assert (result.code, files.on_disk(path)) == (1, before)


@pytest.mark.parametrize(
    "command", [["run", "--no-history"], ["init"], ["profile", "clear"], ["chats", "list"]]
)
def test_a_file_from_a_newer_release_is_refused_and_not_downgraded(reader, cli, command):
    reader.profile()
    before = files.on_disk(files.with_unmerged_wal(reader, NEWER).path)

    result = cli(*command, reader.path)

    assert "written by a newer release (format 99;" in result.err
    assert (result.code, files.on_disk(reader.path)) == (1, before)


def test_damaged_settings_fail_their_file_rather_than_reveal_what_was_hidden(reader):
    reader.profile()
    damaged = {
        "cut.db": "{",
        "deep.db": "[" * 100_000,
        "surrogate.db": '{"app_compat": false, "hidden": ["\\ud83d"]}',
    }
    for name, settings in damaged.items():
        user = User(files.copy(reader.path, reader.path.with_name(name)))
        user.insert("amicus_pipeline_state", {"name": "settings", "value_json": settings})

    report = refresh(reader.path.parent).report

    for name in damaged:
        assert "'settings' in amicus_pipeline_state is damaged" in report.failed[name]
    assert report.written.keys() == {"user.db"}


def test_our_own_garbled_rows_are_replaced(reader):
    garbled = {
        files.reader(reader.path.with_name(f"{n}.db")): garbage
        for n, garbage in enumerate([b"\xff\0", 2.5, "[" * 100_000])
    }
    refresh(reader.path.parent)
    for user, garbage in garbled.items():
        user.sql("UPDATE partner_profile_cache SET generated_at = ?", garbage)
        user.sql("UPDATE amicus_pipeline_state SET value_json = ?", garbage)
        user.sql("UPDATE amicus_usage_monthly SET query_count = ?", garbage)

    assert refresh(reader.path.parent).report.failed == {}
    assert all(files.contents(user.path) == files.contents(reader.path) for user in garbled)


def test_reading_a_read_only_file_leaves_nothing_that_would_keep_the_app_from_writing(reader):
    # A -wal and -shm would be read-only like the file, and stay so after it no longer is.
    reader.path.chmod(0o444)

    with amicus.open(reader.path) as db:
        assert db.usage.this_month(as_of=NOW) == 2
        assert list(reader.path.parent.iterdir()) == [reader.path]


@pytest.mark.parametrize(
    "read", [lambda user: refresh(user.path), User.profile], ids=["run", "call"]
)
def test_reading_a_read_only_copy_with_a_wal_leaves_no_read_only_file_beside_it(reader, read):
    files.with_unmerged_wal(reader, "PRAGMA user_version = 26")
    reader.path.chmod(0o444)
    before = files.on_disk(reader.path)

    read(reader)

    beside = set(reader.path.parent.iterdir()) - {reader.path}
    assert all(path.stat().st_mode & 0o200 for path in beside)
    assert files.on_disk(reader.path) == before


def test_a_read_only_file_gives_its_profile_marked_as_not_stored(reader, cli, tmp_path):
    wanted = User(files.copy(reader.path, tmp_path / "writable.db")).profile()
    reader.path.chmod(0o444)
    before = files.on_disk(reader.path)

    profile = reader.profile()
    shown = cli("profile", "show", reader.path, "--as-of", NOW)
    as_json = cli("profile", "show", reader.path, "--as-of", NOW, "--json").json

    assert (profile, profile.stored, wanted.stored) == (wanted, False, True)
    assert (as_json["prose"], as_json["stored"]) == (wanted.prose, False)
    assert shown.code == 0 and "Engages deeply" in shown.out
    assert "not stored" in (shown.out + shown.err).lower()
    assert (list(reader.path.parent.iterdir()), files.on_disk(reader.path)) == (
        [reader.path],
        before,
    )


def test_a_file_that_we_may_only_read_shows_what_its_owner_writes_later(reader):
    reader.profile()
    reader.path.chmod(0o444)

    with amicus.open(reader.path) as db:
        assert db.profile.inspect(NOW).raw_signals["total_chapters_read"] == 13
        reader.path.chmod(0o644)
        reader.read("ruth", 1)
        assert db.profile.inspect(NOW).raw_signals["total_chapters_read"] == 14
