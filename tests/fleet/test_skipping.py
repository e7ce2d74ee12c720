import json
import random
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

import amicus
from amicus.fleet import batches, warehouse
from amicus.fleet.refresh import Options, Refresh
from amicus.fleet.workspace import Workspace
from benchmarks import plain_loop
from tests.fleet.conftest import results, warehouse_rows
from tests.helpers import NOW, User, ago, refresh

SECOND = timedelta(seconds=1)


def test_only_the_files_that_changed_are_opened(fleet):
    folder = fleet()
    assert refresh(folder).report.opened == 40
    assert refresh(folder).report.opened == 0
    User(folder / "user-00002.db").read("jude", 1)
    User(folder / "user-00003.db").insert("user_preferences", {"key": "font", "value": "large"})
    report = refresh(folder).report
    assert (report.users, report.opened, report.written) == (40, 2, {"user-00002.db"})
    assert refresh(folder).report.opened == 0


@pytest.mark.parametrize(
    ("visits", "last_quiet"),
    [
        ([timedelta(hours=23)], timedelta(hours=1) - SECOND),
        ([timedelta(hours=-25)], timedelta(hours=1)),
        ([timedelta(days=13)] * 3, timedelta(days=1)),
        ([timedelta(days=28)], timedelta(days=2)),
        ([timedelta(days=90)], timedelta(days=7)),
    ],
    ids=["position ends", "position begins", "14 days", "30 days", "7 days old"],
)
def test_a_file_is_skipped_until_the_very_second_of_an_edge(user, visits, last_quiet):
    for chapter, visit in enumerate(visits):
        user.read("job", chapter, at=ago(seconds=visit.total_seconds()))
    refresh(user.path)
    assert refresh(user.path, NOW + last_quiet).report.opened == 0
    assert refresh(user.path, NOW + last_quiet + SECOND).report.written == {"user.db"}


@pytest.mark.parametrize("change", [{"as_of": NOW - SECOND}, {"force": True}, {"app_compat": True}])
def test_an_earlier_time_or_another_flag_is_never_skipped(user, change):
    refresh(user.with_all_six_sections().path)
    assert refresh(user.path, app_compat=False).report.opened == 0
    assert refresh(user.path, **change).report.written == {"user.db"}


def test_new_wording_or_queries_are_never_skipped(user, monkeypatch):
    refresh(user.path)
    monkeypatch.setattr("amicus.profile.cache._code_digest", lambda: "the next release")
    monkeypatch.setattr("amicus.profile.prose.NEWCOMER", "Just arrived.")
    refresh(user.path)
    assert user.cached()[0] == "Just arrived."


@pytest.mark.parametrize("moment", ["_empty_wal", "fingerprint"])
@pytest.mark.parametrize("app_first", [True, False])
def test_an_app_write_just_around_ours_is_not_missed(user, monkeypatch, moment, app_first):
    def around(*args, real=getattr(batches, moment), **kwargs):  # noqa: B008
        if app_first:
            user.read("job", 1)
        result = real(*args, **kwargs)
        user.read("job", 1)
        return result

    with Refresh(user.path, Options(NOW), print) as run, monkeypatch.context() as patch:
        for table in ("profiles", *warehouse.TABLES):
            run.build(table)
        patch.setattr(batches, moment, around)
        run.write_back()
    assert "Studied" not in user.cached()[0]
    refresh(user.path)
    assert "Studied 1 chapter" in user.cached()[0]


def test_a_failed_file_is_tried_again_and_a_removed_one_leaves_the_warehouse(tmp_path):
    kept, removed, broken = (User(tmp_path / "s" / f"{n}.db").used("2026-01-01", 1) for n in "abc")
    refresh(kept.path.parent)
    removed.path.unlink()
    sound = broken.path.read_bytes()
    broken.path.write_bytes(b"not a database" * 100)
    for _ in range(2):
        run = refresh(kept.path.parent)
        assert (run.report.opened, list(run.report.failed)) == (1, ["c.db"])
        assert {row[0] for rows in warehouse_rows(run).values() for row in rows} == {"a.db"}
    broken.path.write_bytes(sound)
    assert refresh(kept.path.parent).table("monthly_usage")["user_key"].to_list() == [
        "a.db",
        "c.db",
    ]


@pytest.mark.parametrize("lost", ["manifest.parquet", "warehouse/chat_topics.parquet"])
@pytest.mark.parametrize(
    "damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"?")]
)
def test_losing_working_data_costs_only_time(fleet, lost, damage):
    folder = fleet()
    before = warehouse_rows(refresh(folder))
    damage(Workspace(folder).folder / lost)
    run = refresh(folder)
    assert (run.report.opened, run.report.written, warehouse_rows(run)) == (40, set(), before)


def test_a_dry_run_says_what_would_change_and_writes_nothing(fleet, cli, home):
    folder = fleet()
    with closing(sqlite3.connect(folder / "user-00002.db")) as app:
        with app:
            app.execute("INSERT INTO amicus_usage VALUES ('2020-01-01', 1)")
        shutil.copy(folder / "user-00002.db", folder / "copy.db")
        shutil.copy(folder / "user-00002.db-wal", folder / "copy.db-wal")

    def contents():
        return {path: path.read_bytes() for path in folder.glob("*") if path.suffix != ".db-shm"}

    before = contents()
    dry = cli("run", folder, "--dry-run", "--as-of", NOW, "--json").json
    assert (contents(), home.exists()) == (before, False)

    report = refresh(folder).report
    assert dry["written"] == len(report.written) == 41
    assert dry["would_write"][0] == {
        "path": str(folder / "copy.db"),
        "tables": ["partner_profile_cache", "amicus_usage_monthly"],
    }
    assert "0 would be written" in cli("run", folder, "--dry-run", "--as-of", NOW).out


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_of_edits_clock_moves_and_runs_ends_as_one_full_run(tmp_path, seed):
    rng, folder, clock = random.Random(seed), tmp_path / "source", NOW

    def some_time():
        return str(clock - timedelta(hours=rng.choice([0, 20, 300, 330, 700, 715, 2000])))

    def on_demand(user, verb, *args):
        with amicus.open(user.path) as db:
            getattr(db.profile, verb)(*args)

    def partial_run(user):
        as_of = clock - timedelta(days=rng.choice([0, 0, 20]))
        only = rng.choice([None, user.path.name])
        with Refresh(folder, Options(as_of, user=only), print) as run:
            run.build(rng.choice(["profile_signals", "monthly_usage"]))
            if rng.random() < 0.7:
                run.write_back(profile=(profile := rng.random() < 0.5), months=not profile)

    edits = [
        lambda user: user.read(
            rng.choice(["job", "acts"]), *rng.sample(range(6), 3), at=some_time()
        ),
        lambda user: user.sql("DELETE FROM reading_progress WHERE chapter_num < 3"),
        lambda user: user.opened("calvin", 6).used(some_time()[:10], rng.randrange(5)),
        lambda user: user.thread(some_time(), "user", "assistant", cites=["moo"]),
        lambda user: user.sql("UPDATE partner_profile_cache SET profile_prose = 'The app''s.'"),
        lambda user: user.path.unlink(),
        lambda user: on_demand(user, "clear"),
        lambda user: on_demand(user, "generate", False, clock + timedelta(days=2)),
        partial_run,
    ]
    for name in "abcd":
        edits[0](User(folder / f"{name}.db"))
    skipped = 0
    for _ in range(10):
        for edit in rng.sample(edits, rng.randrange(3)):
            edit(User(folder / f"{rng.choice('abcd')}.db"))
        clock += timedelta(hours=rng.choice([0, 0, 1, 5, 23, 170, -2]))
        run = refresh(folder, clock)
        skipped += run.report.users - run.report.opened
        assert plain_loop.run(shutil.copytree(folder, tmp_path / "plain"), clock)["written"] == 0
        shutil.rmtree(tmp_path / "plain")

    full = refresh(shutil.copytree(folder, tmp_path / "full"), clock, force=True)
    assert warehouse_rows(run) == warehouse_rows(full)
    assert without_times(results(folder)) == without_times(results(tmp_path / "full"))
    assert skipped > 0


def without_times(stored):
    return {key: (row[:2], json.loads(row[2]), months) for key, (row, months) in stored.items()}
