"""Someone who has turned Amicus off, for a run and for a call."""

import shutil

import pytest

import amicus
from tests.fleet.conftest import CONSENTED, everything_under, warehouse_rows
from tests.helpers import NOW, Run, User, ago, refresh


@pytest.fixture
def person(user):
    return user.with_all_six_sections().used("2026-12-01", 2).thread(ago(days=1), "user")


def test_a_run_keeps_nothing_of_theirs_until_they_turn_it_on_again(person, cli, home):
    before = warehouse_rows(refresh(person.path)), person.cached(), person.months()
    person.prefers("amicusEnabled", "0")

    outcome = cli("run", person.path, "--as-of", NOW, "--no-history")

    assert outcome.out.splitlines()[:2] == [
        f"removed our rows from {person.path}: opted out",
        "1 user: 0 written, 0 unchanged, 0 failed, 1 opted out.",
    ]
    assert (person.cached(), person.months()) == (None, [])
    assert "user.db" not in everything_under(next(home.glob("sources/*/warehouse")))
    assert not any(
        trace in everything_under(home) for trace in ("Studied", "Covenant", "2026-12-01")
    )
    assert [refresh(person.path).report.opened for _ in range(2)] == [1, 0]  # A wipe is checked.
    person.prefers("amicusEnabled", "1")
    assert (warehouse_rows(refresh(person.path)), person.cached(), person.months()) == before


def test_a_file_that_we_never_wrote_is_not_touched(person):
    before = person.prefers("amicusEnabled", "0").path.read_bytes()
    assert refresh(person.path, force=True, app_compat=True).report.opted_out == ["user.db"]
    assert person.profile(force=True).opted_out
    assert person.path.read_bytes() == before


@pytest.mark.parametrize("act", [lambda person: refresh(person.path), User.profile])
def test_a_row_that_the_app_wrote_is_left_alone(person, act):
    refresh(person.path)
    person.sql("UPDATE partner_profile_cache SET profile_prose = 'The app''s own.'")
    act(person.prefers("amicusEnabled", "0"))
    assert (person.cached()[0], person.months()) == ("The app's own.", [])


def test_the_call_returns_nothing_removes_our_rows_and_leaves_them_their_chats(person, cli):
    refresh(person.path)
    with amicus.open(person.path) as db:
        assert db.profile.generate(as_of=NOW).cache_hit
        person.prefers("amicusEnabled", "0")
        assert db.profile.inspect(NOW).opted_out and person.cached()
        profile = db.profile.generate(as_of=NOW)
        assert (profile.opted_out, profile.prose, profile.preferred_scholars) == (True, "", ())
        assert (person.cached(), person.months(), db.profile.explain(NOW)) == (None, [], [])
        assert db.profile.hide("focus").hidden_sections == ("focus",)
        (thread,) = db.chats.list_threads()
        db.chats.delete(thread.thread_id)
    assert person.cached() is None
    assert "turned Amicus off" in cli("profile", "show", person.path, "--explain").out


@pytest.mark.parametrize("act", [lambda person: refresh(person.path), User.profile])
def test_the_daily_prompt_goes_with_our_profile(person, act):
    refresh(person.path)
    person.sql("CREATE TABLE IF NOT EXISTS amicus_daily_prompt_cache (prompt_text TEXT)")
    columns = [row[1] for row in person.sql("PRAGMA table_info(amicus_daily_prompt_cache)")]
    person.insert("amicus_daily_prompt_cache", dict.fromkeys(columns, 1))
    act(person)
    assert len(person.sql("SELECT * FROM amicus_daily_prompt_cache")) == 1
    act(person.prefers("amicusEnabled", "0"))
    assert (person.cached(), person.sql("SELECT * FROM amicus_daily_prompt_cache")) == (None, [])


def test_a_run_says_that_a_profile_without_its_stamp_stays(person, run):
    run(person.path)
    person.sql("DELETE FROM amicus_pipeline_state WHERE name = 'profile_note'")
    outcome = run(person.prefers("amicusEnabled", "0").path)
    assert (person.cached() is not None, person.months()) == (True, [])
    assert f"{person.path}: opted out, but the cached profile stays" in outcome.err


def test_it_reaches_a_source_that_moved_and_the_warehouse_of_their_file_alone(tmp_path, run, home):
    for name in "abc":
        User(tmp_path / "u" / f"{name}.db").read("job" if name != "b" else "habakkuk", 1)
    run(tmp_path / "u", "--as-of", ago(days=1))
    run(tmp_path / "u" / "b.db")
    moved = (tmp_path / "u").rename(tmp_path / "v")
    User(moved / "b.db").prefers("amicusEnabled", "0")
    assert "habakkuk" in everything_under(home)

    assert run(moved).code == 0

    assert "abakkuk" not in everything_under(home)
    assert len(list(home.glob("sources/*"))) == 2
    assert Run(moved).table("fleet_totals").height == 2


def test_it_reaches_a_source_that_moved_to_another_disk_and_no_namesake(tmp_path, run, home):
    for folder, book in (("u", "habakkuk"), ("strangers", "obadiah")):
        run(User(tmp_path / folder / "b.db").read(book, 1).path.parent)
    moved = shutil.copytree(tmp_path / "u", tmp_path / "v")
    shutil.rmtree(tmp_path / "u")

    run(User(moved / "b.db").prefers("amicusEnabled", "0").path.parent)

    assert "abakkuk" not in everything_under(home)
    assert "obadiah" in everything_under(home)


def test_requiring_opt_in_leaves_out_those_who_never_consented(person, cli, monkeypatch):
    User(person.path.with_name("agreed.db")).prefers(*CONSENTED)
    User(person.path.with_name("blank.db")).prefers(CONSENTED[0], "")
    source = person.path.parent
    assert refresh(source).report.opted_out == []

    stored = refresh(source, require_opt_in=True)
    assert stored.report.opted_out == ["blank.db", "user.db"]
    assert (stored.table("profiles")["user_key"].to_list(), person.cached()) == (
        ["agreed.db"],
        None,
    )
    assert cli("run", source, "--require-opt-in", "--dry-run", "--json").json["opted_out"] == 2
    assert cli("profile", "show", person.path, "--require-opt-in", "--json").json["opted_out"]
    with monkeypatch.context() as patch:
        patch.setenv("AMICUS_REQUIRE_OPT_IN", "true")
        assert person.profile().opted_out
        assert len(refresh(source).report.opted_out) == 2
    assert refresh(source).report.written.keys() == {"blank.db", "user.db"}
