"""Someone who has turned Amicus off, on every way in."""

import pytest

import amicus
from tests.fleet.conftest import warehouse_rows
from tests.fleet.test_results import everything_under
from tests.helpers import NOW, User, ago
from tests.jobs import regenerate, run

CONSENTED = ("amicus_opt_in_accepted_at", "2026-01-01T00:00:00.000Z")


@pytest.fixture
def person(user):
    return user.with_all_six_sections().used("2026-12-01", 2).thread(ago(days=1), "user")


def test_a_run_keeps_nothing_of_theirs_until_they_turn_it_on_again(person, cli, home):
    before = warehouse_rows(run(person.path)), person.cached(), person.months()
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
    assert run(person.path).report.opened == 0
    person.prefers("amicusEnabled", "1")
    assert (warehouse_rows(run(person.path)), person.cached(), person.months()) == before


def test_a_file_that_we_never_wrote_is_not_touched(person):
    before = person.prefers("amicusEnabled", "0").path.read_bytes()
    assert run(person.path, force=True, app_compat=True).report.opted_out == ["user.db"]
    assert regenerate(person.path, user="user.db", force=True, show_prose=True).success
    assert person.profile(force=True).opted_out
    assert person.path.read_bytes() == before


@pytest.mark.parametrize("way_in", [lambda person: run(person.path), User.profile])
def test_a_row_that_the_app_wrote_is_left_alone(person, way_in):
    run(person.path)
    person.sql("UPDATE partner_profile_cache SET profile_prose = 'The app''s own.'")
    way_in(person.prefers("amicusEnabled", "0"))
    assert (person.cached()[0], person.months()) == ("The app's own.", [])


def test_the_call_returns_nothing_removes_our_rows_and_leaves_them_their_chats(person, cli):
    run(person.path)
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


def test_requiring_opt_in_leaves_out_those_who_never_consented(person, cli, monkeypatch):
    User(person.path.with_name("agreed.db")).prefers(*CONSENTED)
    User(person.path.with_name("blank.db")).prefers(CONSENTED[0], "")
    source = person.path.parent
    assert run(source).report.opted_out == []

    stored = run(source, require_opt_in=True)
    assert (stored.report.opted_out, stored.report.read) == (["blank.db", "user.db"], 2)
    assert (stored.table("profiles")["user_key"].to_list(), person.cached()) == (
        ["agreed.db"],
        None,
    )
    assert cli("run", source, "--require-opt-in", "--dry-run", "--json").json["opted_out"] == 2
    assert cli("profile", "show", person.path, "--require-opt-in", "--json").json["opted_out"]
    with monkeypatch.context() as patch:
        patch.setenv("AMICUS_REQUIRE_OPT_IN", "true")
        assert person.profile().opted_out
        assert len(run(source).report.opted_out) == 2
    assert run(source).report.written == {"blank.db", "user.db"}
