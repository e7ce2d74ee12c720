"""What a run with no flags does to people's files, and what it refuses to do."""

import hashlib
import shutil
from datetime import timedelta

import pytest

import amicus
from amicus import times
from amicus.profile import prose
from tests.fleet.conftest import CONSENTED, contents, everything_under, warehouse_rows
from tests.helpers import NOW, Run, User, ago, refresh


def has_the_apps_hash(user):
    with amicus.open(user.path) as db:
        is_ours = user.cached()[1] == hashlib.sha256(user.cached()[2].encode()).hexdigest()
        assert db.profile.app_keeps_stored(NOW) != is_ours
    return not is_ours


def test_the_apps_hash_is_stored_once_the_person_has_consented(user, run):
    run(user.with_all_six_sections().path)
    assert not has_the_apps_hash(user)
    run(user.prefers(*CONSENTED).path)
    assert has_the_apps_hash(user)
    assert user.profile().cache_hit


def test_turning_the_apps_hash_off_on_a_new_file_holds_in_later_runs(user, run):
    run(user.with_all_six_sections().prefers(*CONSENTED).path, "--no-app-compat")
    assert not has_the_apps_hash(user)
    run(user.read("jude", 1).path)
    assert "Studied 14 chapters" in user.cached()[0]
    assert not has_the_apps_hash(user)


def test_a_file_that_is_not_the_apps_keeps_our_own_hash(user, run):
    user.with_all_six_sections().prefers(*CONSENTED).sql("DROP TABLE _migrations")
    run(user.path)
    assert not has_the_apps_hash(user)


def test_clear_reading_history_leaves_a_thin_profile(user, run):
    run(user.with_all_six_sections().path)
    user.sql("DELETE FROM reading_progress")
    run(user.path)
    assert user.cached()[0] == prose.NEWCOMER
    profiles = Run(user.path).table("profiles")
    assert profiles["is_thin", "preferred_scholars", "preferred_traditions"].rows() == [
        (True, [], [])
    ]


def test_an_exclusion_of_every_user_changes_nothing_until_it_is_accepted(user, run, home):
    run(source := user.path.parent)
    before = contents(home, "*.parquet")
    assert "--accept-removals" in run(source, "--exclude", "user*").err
    assert contents(home, "*.parquet") == before
    assert run(source, "--exclude", "user*", "--accept-removals", "--json").json["users"] == 0


def test_a_source_that_lost_most_users_is_taken_for_unmounted(user, run, home, tmp_path):
    source, away = user.read("job", 1).path.parent, tmp_path / "away"
    for n in range(24):
        shutil.copyfile(user.path, source / f"{n}.db")
    assert run(source, "--json").json["users"] == 25
    source.rename(away)
    source.mkdir()
    before = contents(home, "*.parquet")

    for back in (0, 0, 9):
        for path in sorted(away.iterdir())[:back]:
            User(path.rename(source / path.name)).read("job", 2)
        files = contents(source)
        outcome = run(source)
        assert outcome.code == 1
        assert f"{25 - back} of its 25 users have gone" in outcome.err
        assert "--accept-removals" in outcome.err
        assert (contents(home, "*.parquet"), contents(source)) == (before, files)

    accepted = run(source, "--accept-removals")
    assert (accepted.code, Run(source).table("profiles").height) == (0, 9)
    assert "the fleet shrank from 25 users to 9" in accepted.err
    assert run(source).code == 0


def test_even_a_small_source_may_not_become_empty_unasked(user, run):
    run(user.path.parent)
    user.path.unlink()
    assert run(user.path.parent).code == 1
    accepted = run(user.path.parent, "--accept-removals", "--json")
    assert (accepted.code, accepted.json["users"]) == (0, 0)
    assert "the fleet shrank from 1 user to 0" in accepted.err


@pytest.mark.parametrize("days", [-183, 13_000])
def test_a_preview_for_another_time_leaves_the_file_and_the_totals_as_they_are(user, cli, days):
    source = user.read("job", *range(1, 7), at=times.to_app(now := times.resolve(None))).path.parent
    assert cli("run", source, "--no-history").code == 0
    before = contents(source), Run(source).table("fleet_totals").rows()
    then = ("--as-of", now + timedelta(days=days))

    shown, ran = cli("profile", "show", user.path, *then), cli("run", source, "--no-history", *then)

    assert (shown.code, ran.code) == (0, 0)
    assert "Studied 6 chapters" in shown.out and "Currently reading" not in shown.out
    assert all("another time" in outcome.out + outcome.err for outcome in (shown, ran))
    assert (contents(source), Run(source).table("fleet_totals").rows()) == before
    assert cli("run", source, "--no-history", "--force", *then).code == 0
    assert times.parse(user.cached()[3]) == then[1]


def test_a_run_names_a_file_whose_choices_were_lost(user, run, tmp_path):
    copy = shutil.copyfile(user.with_all_six_sections().path, tmp_path / "copy.db")
    with amicus.open(user.path) as db:
        db.profile.hide("tradition", NOW)
    assert run(user.path).err == ""
    copy.replace(user.path)
    assert f"{user.path}: the person's choices are gone" in run(user.path).err


def test_a_removed_file_leaves_its_key_nowhere(user, run, home):
    gone = User(user.path.with_name("ann-smith.db")).with_all_six_sections()
    gone.read("job", 1, at="never").used("2026-12-01", "n/a")
    run(user.path.parent)
    assert "ann-smith" in everything_under(home / "sources")
    gone.path.unlink()
    assert run(user.path.parent).code == 0
    assert "ann-smith" not in everything_under(home / "sources")


def test_a_file_that_moves_to_a_new_source_leaves_the_old_one_its_warehouse(user, run, tmp_path):
    source, leaver = user.path.parent, User(user.path.with_name("leaver.db"))
    run(source, "--as-of", ago(days=1))
    (tmp_path / "new").mkdir()
    leaver.path.rename(tmp_path / "new" / "leaver.db")
    for folder in (tmp_path / "new", source):
        run(folder)
    assert [Run(f).table("fleet_totals").height for f in (tmp_path / "new", source)] == [1, 2]


def test_the_warehouse_of_a_single_file_is_not_taken_for_its_moved_folders(user, run, home):
    run(user.path)
    run(user.path.parent.rename(user.path.parents[1] / "moved"))
    assert len(list(home.glob("sources/*"))) == 2


def test_a_source_that_moves_keeps_its_warehouse_and_no_file_is_written(user, tmp_path):
    before = warehouse_rows(refresh(user.with_all_six_sections().path.parent))
    stored = refresh(user.path.parent.rename(tmp_path / "moved"))
    assert (stored.report.read, stored.report.written, warehouse_rows(stored)) == (0, {}, before)
