"""An asset that is materialized alone, and a run for one user."""

from datetime import timedelta

import dagster as dg
import pytest

from amicus import times
from amicus.fleet import run
from amicus.pipelines.mount import build_defs
from tests.fleet.conftest import TABLES, warehouse_rows
from tests.helpers import NOW, Run, User, ago, opened, refresh
from tests.jobs import failed_checks, launch, logged, materialized, observed, regenerate, watching
from tests.other_program import other_program

LATER = NOW + timedelta(days=3)


def upstream(defs, name):
    keys = dg.AssetSelection.assets(name).upstream().resolve(defs.resolve_asset_graph())
    return {key.path[0] for key in keys}


def are_extracted(names):
    return {name for name in names if name.startswith(("raw_", "user_files"))}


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
    assert "raw_reading_progress" not in later


def test_inputs_that_are_missing_or_disagree_are_built_first_and_recorded(defs, source, user):
    inputs = upstream(defs, "monthly_usage")
    User(source / "other.db")
    assert materialized(launch(source, assets=["monthly_usage"])).keys() >= inputs

    user.used("2026-12-01", 2)
    assert "raw_bookmarks" in materialized(launch(source, assets=["raw_amicus_usage"]))
    found = materialized(launch(source, assets=["monthly_usage"]))

    assert found.keys() == {"stg_usage_days", "monthly_usage"}
    assert (found["monthly_usage"]["dagster/row_count"], user.months()) == (1, [])


def test_any_table_can_be_the_first_that_is_asked_for(defs, source, user):
    stored = refresh(user.with_all_six_sections().path.parent)
    expected, extracted = warehouse_rows(stored), are_extracted(TABLES)
    for name in sorted({*TABLES} - extracted):
        for table in upstream(defs, name) - extracted:
            stored.warehouse.path(table).unlink(missing_ok=True)
        with opened(source) as step:
            run.refresh(*step, [name], read_files=False)
        assert Run(source).table(name).rows() == expected[name]


def test_a_lone_write_back_does_not_publish_an_earlier_runs_tables(source, user):
    user.with_all_six_sections().used("2026-12-01", 2)
    assert launch(source, assets=["profiles", "monthly_usage"]).success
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
        found = observed(shown)["partner_profile_cache"]
        assert (found["prose"], found["outcome"] == "is written") == (user.cached()[0], force)


def test_regenerate_profile_touches_no_table_and_renews_no_freshness(source, user):
    stored = refresh(source)
    before = warehouse_rows(stored)
    result = regenerate(user.read("job", 1).path.parent, user="user.db")
    assert "Studied 1 chapter" in user.cached()[0]
    assert (materialized(result), warehouse_rows(Run(source))) == ({}, before)


def test_regenerate_profile_says_that_someone_opted_out(source, user, instance):
    user.read("job", 1).profile()
    result = regenerate(source, instance, user=user.prefers("amicusEnabled", "0").path.name)
    assert (result.success, user.cached()) == (True, None)
    assert "user.db has opted out" in logged(result, instance)


def test_regenerate_profile_takes_the_settings_of_its_mount(source, user):
    user.read("job", 1).profile()
    earlier = NOW - timedelta(days=20)  # Only `force` stores a profile of an earlier time.
    defs = build_defs(source, automation=False, as_of=earlier, force=True)
    defs.resolve_job_def("regenerate_profile").execute_in_process({"user": "user.db"})
    assert user.cached()[3] == times.to_iso(earlier)


@pytest.mark.slow
def test_a_run_for_one_user_reads_no_other_file_and_renews_no_freshness(source, user):
    user.with_all_six_sections()
    other = User(source / "other.db").with_all_six_sections()
    (source / "truncated.db").write_bytes(user.path.read_bytes()[:5000])
    before, cached = warehouse_rows(refresh(source)), other.read("jude", 1).cached()
    user.sql("UPDATE reading_progress SET book_id = 'job' WHERE book_id = 'genesis'")

    result = launch(source, user="user.db")

    assert list(failed_checks(result)) == ["files_are_readable"]
    tables, files = materialized(result), observed(result)
    assert not tables.keys() & {"partner_profile_cache", "amicus_usage_monthly", "fleet_totals"}
    assert [files["partner_profile_cache"][key] for key in ("failed", "dagster/row_count")] == [
        1,
        2,
    ]
    for name in ("profiles", "stg_chapters"):
        assert tables[name]["dagster/row_count"] == len(before[name])
    assert ("Job" in user.cached()[0], other.cached()) == (True, cached)
    after = warehouse_rows(Run(source))
    assert after["profiles"] != before["profiles"]
    for name, rows in after.items():
        assert [r for r in rows if r[0] != "user.db"] == [
            r for r in before[name] if r[0] != "user.db"
        ]


def test_a_user_that_does_not_exist_is_named_and_turns_nothing_red(source, instance):
    result = regenerate(source, instance, user="../elsewhere.db")
    assert not result.success
    assert "no user '../elsewhere.db'" in repr(result.all_events)
    about = {entry.dagster_event_type for entry in instance.all_logs(result.run_id)}
    assert [kind for kind in about if kind and "ASSET" in kind.name] == []
    assert dg.DagsterEventType.STEP_FAILURE in about


def test_no_job_logs_the_key_of_a_bad_row(source, user, instance, caplog):
    def commit(entry):
        if entry.user_message == "Writing: 1 of 1 files":
            app("COMMIT")

    user.read("habakkuk", 1, at="never")
    with other_program(user.path) as app, watching(instance, commit):
        app("BEGIN IMMEDIATE")  # So that the file is retried, in memory.
        retried = launch(source, instance=instance, app_waits=True)
    regenerated = regenerate(source, instance, user="user.db", force=True)

    assert materialized(retried)["partner_profile_cache"]["written"] == 1
    assert "user.db: rows left out: 1" in caplog.text
    assert "habakkuk" not in caplog.text + logged(retried, instance) + logged(regenerated, instance)
