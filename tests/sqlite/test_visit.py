"""A run's two visits to a file, without the run around them."""

import os

import pytest

import amicus
from amicus.settings import Settings
from amicus.sqlite import wiping
from amicus.sqlite.connection import Connection
from amicus.userfile import visit
from amicus.userfile.publish import Update
from amicus.userfile.rows import NO_TABLE
from amicus.userfile.sources import SOURCES
from amicus.userfile.targets import MONTHS
from tests.safety import files
from tests.sqlite.programs import killed_after


def read(path):
    return visit.read(str(path), SOURCES, [MONTHS], require_opt_in=False, timeout=visit.MOMENT)[0]


def job(path, months=1):
    """Reads the file now, for a later write of so many monthly rows."""
    snapshot = read(path)
    rows = [[f"{n:06}", *range(6)] for n in range(months)]
    after = snapshot.state.stored._replace(rows={MONTHS.name: rows})
    return str(path), snapshot, Update(snapshot.state, after, False, False, SOURCES, [MONTHS], 0)


def write(*jobs):
    return visit.write_each(jobs, Settings(), dry_run=False)


def test_each_file_gets_its_own_result_in_order_and_none_stays_open(user):
    paths = [files.copy(user.path, user.path.with_name(f"{n}.db")) for n in range(12)]
    jobs = [job(path, months=n + 1) for n, path in enumerate(paths)]
    paths.pop(3).unlink()

    results = write(*jobs)

    assert not list(user.path.parent.glob("*-shm"))  # An open file has one.
    assert results.pop(3).cause == "no such file"
    assert [r.snapshot for r in results] == [read(p)._replace(is_checked=True) for p in paths]


def test_more_rows_than_one_statement_takes_are_all_written(user):
    write(job(user.path, months=40_000))
    assert user.sql("SELECT count(*) FROM amicus_usage_monthly") == [(40_000,)]


def test_our_first_write_to_an_old_file_changes_no_digest(user):
    files.without_amicus_tables(user).sql("DROP TABLE study_depth")
    before = read(user.path).state.digests

    write(job(user.path))

    assert read(user.path).state.digests == before
    assert [name for name, digest in before.items() if digest == NO_TABLE] == ["raw_study_depth"]


def test_a_wipe_asked_for_between_the_visits_counts_as_a_change(user):
    planned = job(user.path)
    with Connection(user.path) as connection, connection.write() as con:
        wiping.require(con)

    assert [done.outcome for done in write(planned)] == ["changed"]


def test_another_persons_file_with_the_same_history_counts_as_a_change(user):
    planned = job(user.path)
    user.sql("UPDATE _migrations SET applied_at = '2020-01-01 00:00:00'")

    assert [done.outcome for done in write(planned)] == ["changed"]


@pytest.mark.parametrize("missing", [1, 512, 4_095])
def test_a_file_that_lacks_the_end_of_its_last_page_is_refused(user, missing):
    user.sql("CREATE TABLE last_page (n)")
    os.truncate(user.path, user.path.stat().st_size - missing)

    with pytest.raises(amicus.FileError, match="is cut short"):
        read(user.path)


def test_a_hot_journal_is_rolled_back_before_the_file_is_read(user):
    user.sql("PRAGMA journal_mode = DELETE")
    before = read(user.path).state
    large = "INSERT INTO amicus_usage VALUES (hex(zeroblob(200000)), 1)"
    killed_after(user.path, "PRAGMA cache_size = 1", "BEGIN", large)
    assert user.path.with_name("user.db-journal").exists()

    assert read(user.path).state == before
    assert list(user.path.parent.iterdir()) == [user.path]
