"""An asset that is materialized alone, and a run for one user."""

from datetime import timedelta

import dagster as dg
import pytest

from amicus.engine.steps import STEPS, upstream
from amicus.fleet.building import build
from tests.fleet.conftest import warehouse_rows
from tests.helpers import NOW, Run, User, ago, opened, refresh
from tests.jobs import failed_checks, launch, materialized, regenerate

LATER = NOW + timedelta(days=3)


def test_a_lone_asset_uses_its_stored_inputs_and_opens_no_file(source, user):
    stored = refresh(user.read("job", 1, at=ago(hours=1)).path.parent)
    stored.warehouse.path("profiles").unlink()
    user.path.write_text("It would fail if it were read.")

    for as_of in (None, NOW):
        assert list(materialized(launch(source, as_of, assets=["profiles"]))) == ["profiles"]
    assert "Currently reading" in Run(source).table("profiles")["profile_prose"].item()

    later = materialized(launch(source, LATER, assets=["profiles"]))
    assert "Currently reading" not in Run(source).table("profiles")["profile_prose"].item()
    assert "current_focus" in later
    assert not {"stg_chapters", "raw_reading_progress"} & later.keys()


def test_inputs_that_are_missing_or_disagree_are_built_first_and_recorded(source, user):
    inputs = {name for name in upstream("monthly_usage") if "." not in name}
    assert materialized(launch(source, assets=["monthly_usage"])).keys() >= inputs

    user.used("2026-12-01", 2)
    assert "raw_bookmarks" in materialized(launch(source, assets=["raw_amicus_usage"]))
    found = materialized(launch(source, assets=["monthly_usage"]))

    assert found.keys() == inputs & STEPS.keys()
    assert (found["monthly_usage"]["dagster/row_count"], user.months()) == (1, [])


def test_any_table_can_be_the_first_that_is_asked_for(source, user):
    stored = refresh(user.with_all_six_sections().path.parent)
    expected = warehouse_rows(stored)
    for name in STEPS:
        for table in upstream(name) & STEPS.keys():
            stored.warehouse.path(table).unlink(missing_ok=True)
        with opened(source) as fleet:
            build(fleet, name)
            assert fleet.warehouse[name].read().rows() == expected[name]


def test_a_lone_write_back_does_not_publish_an_earlier_runs_tables(source, user):
    user.with_all_six_sections().used("2026-12-01", 2)
    assert launch(source, assets=list(STEPS)).success
    user.sql("DELETE FROM reading_progress")
    user.used("2026-12-01", 9)
    found = materialized(launch(source, assets=["partner_profile_cache"]))
    assert ("Studied" in user.cached()[0], user.months()) == (False, [])
    assert found.keys() >= {"partner_profile_cache", "profiles", "raw_reading_progress"}
    launch(source, assets=["amicus_usage_monthly"])
    assert user.months()[0][1] == 9


def test_regenerate_profile_shows_the_prose_only_if_asked(source, user):
    other = User(user.path.with_name("other.db"))
    user.read("habakkuk", 1, at=ago(hours=1)).used("2026-12-01", 2)

    quiet = regenerate(source, user="user.db")
    assert "Habakkuk" in user.cached()[0]
    assert "Habakkuk" not in repr(quiet.all_events)
    assert (other.cached(), user.months()) == (None, [])

    for force in (False, True):
        shown = regenerate(source, user="user.db", force=force, show_prose=True)
        found = materialized(shown)["partner_profile_cache"]
        assert (found["prose"], found["written"]) == (user.cached()[0], force)


@pytest.mark.parametrize("as_an_asset_job", [False, True])
def test_a_run_for_one_user_changes_nobody_elses_state(source, user, instance, as_an_asset_job):
    user.with_all_six_sections()
    other = User(user.path.with_name("other.db")).with_all_six_sections()
    (source / "truncated.db").write_bytes(user.path.read_bytes()[:5000])
    whole = materialized(launch(source, instance=instance))
    before, cached = warehouse_rows(Run(source)), other.read("jude", 1).cached()
    user.sql("UPDATE reading_progress SET book_id = 'job' WHERE book_id = 'genesis'")

    if as_an_asset_job:
        result = launch(source, LATER, instance=instance, user="user.db")
        assert list(failed_checks(result)) == ["files_are_readable"]
    else:
        result = regenerate(source, instance, user="user.db", as_of=str(LATER))

    found = materialized(result)
    assert instance.get_run_by_id(result.run_id).tags["amicus/user"] == "user.db"
    assert (found["partner_profile_cache"]["failed"], other.cached()) == (1, cached)
    for name in ("partner_profile_cache", "profiles", "stg_chapters"):
        assert found[name]["dagster/row_count"] == whole[name]["dagster/row_count"]
    after = warehouse_rows(Run(source))
    assert after["profiles"] != before["profiles"]
    for name, rows in after.items():
        assert [r for r in rows if r[0] != "user.db"] == [
            r for r in before[name] if r[0] != "user.db"
        ]
    assert "Currently reading" not in user.cached()[0]


def test_a_user_that_does_not_exist_is_named_and_turns_nothing_red(source, instance):
    result = regenerate(source, instance, user="../elsewhere.db")
    assert not result.success
    assert "no user '../elsewhere.db'" in repr(result.all_events)
    about = {entry.dagster_event_type for entry in instance.all_logs(result.run_id)}
    assert [kind for kind in about if kind and "ASSET" in kind.name] == []
    assert dg.DagsterEventType.STEP_FAILURE in about
