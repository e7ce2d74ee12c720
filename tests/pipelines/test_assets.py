import subprocess
import sys
from datetime import UTC, datetime, timedelta
from itertools import count

import dagster as dg
import pytest

from amicus import demo
from amicus.engine.raw import raw_tables
from amicus.engine.steps import STEPS
from amicus.fleet.workspace import Workspace
from amicus.pipelines.definitions import defs as default_defs
from amicus.pipelines.factory import build_deployment
from amicus.pipelines.settings import Settings
from tests.fleet.conftest import results
from tests.helpers import NOW, User, ago, refresh
from tests.pipelines.conftest import materialized

ASSETS = sorted(spec.key.to_user_string() for spec in default_defs.resolve_all_asset_specs())


def test_every_asset_has_a_group_a_grain_kinds_columns_and_a_row_count(defs, launch, user):
    user.with_all_six_sections().used("2026-12-01", 2)
    found = materialized(launch())
    assert sorted(found) == ASSETS
    for spec in defs.resolve_all_asset_specs():
        metadata = found[spec.key.to_user_string()]
        assert spec.group_name != "default"
        assert "row" in spec.description.split(".")[0]
        assert spec.kinds
        assert metadata["dagster/column_schema"].columns
        assert metadata["dagster/row_count"] >= 0
    assert found["stg_chapters"]["dagster/row_count"] == 13


def test_lineage_is_what_each_query_reads(defs):
    graph = defs.resolve_asset_graph()

    def upstream(name):
        return {key.path[0] for key in dg.AssetSelection.assets(name).upstream().resolve(graph)}

    assert upstream("current_focus") == {
        "current_focus",
        "stg_chapters",
        "raw_reading_progress",
        "user_files",
    }
    assert "raw_amicus_usage" in upstream("amicus_usage_monthly") - upstream(
        "partner_profile_cache"
    )
    assert all(graph.get(key).is_materializable for key in graph.get_all_asset_keys())


def test_the_write_back_assets_count_written_unchanged_and_failed(launch, user):
    refresh(User(user.path.with_name("done.db")).path)
    user.used("2026-12-01", 2).path.with_name("bad.db").write_text("not SQLite " * 100)
    User(user.path.with_name("no usage.db"))
    found = materialized(launch())
    counts = {
        name: [found[name][key] for key in ("written", "unchanged", "failed")]
        for name in ("partner_profile_cache", "amicus_usage_monthly")
    }
    assert counts == {"partner_profile_cache": [2, 1, 1], "amicus_usage_monthly": [1, 2, 1]}


def test_a_run_that_reaches_no_file_fails(launch, user):
    user.path.write_text("not SQLite " * 100)
    assert not launch().success


@pytest.mark.parametrize("name", ASSETS)
def test_any_asset_can_be_materialized_alone(launch, user, name):
    user.read("job", 1)
    assert list(materialized(launch(assets=[name]))) == [name]
    assert (user.cached() is not None) == (name == "partner_profile_cache")


@pytest.mark.parametrize(
    ("assets", "step"),
    [(None, "extract"), (["chat_topics"], "chat_topics"), (["amicus_usage_monthly"], "write_back")],
)
def test_the_log_shows_the_reading_in_the_step_that_does_it(defs, instance, assets, step):
    result = defs.resolve_job_def("refresh_all").execute_in_process(
        instance=instance, asset_selection=assets and list(map(dg.AssetKey, assets))
    )
    lines = [(entry.step_key, entry.user_message) for entry in instance.all_logs(result.run_id)]
    assert (step, "Reading: 1 of 1 files") in lines


def test_no_step_goes_on_with_part_of_the_fleet_after_the_reading_failed(launch, user, monkeypatch):
    for name in "abc":
        User(user.path.with_name(f"{name}.db")).used("2026-12-01", 2)
    faults = [OSError("no space left")]

    def fail_once(files, request):
        if faults:
            raise faults.pop()
        return raw_tables(files, request)

    monkeypatch.setattr("amicus.fleet.refresh._USERS_PER_SHARD", 1)
    monkeypatch.setattr("amicus.fleet.refresh.raw_tables", fail_once)
    result = launch(assets=["chat_topics", "monthly_usage"])
    assert (result.success, materialized(result)) == (False, {})


def test_a_lone_write_back_does_not_publish_an_earlier_runs_tables(launch, user):
    user.with_all_six_sections().used("2026-12-01", 2)
    assert launch(assets=list(STEPS)).success
    user.sql("DELETE FROM reading_progress")
    user.used("2026-12-01", 9)
    launch(assets=["partner_profile_cache"])
    assert ("Studied" in user.cached()[0], user.months()) == (False, [])
    launch(assets=["amicus_usage_monthly"])
    assert user.months()[0][1] == 9


def test_rollup_usage_leaves_the_profile_alone(launch, user):
    user.read("job", 1).profile()
    before = user.read("job", 2).used("2026-12-01", 2).cached()
    assert launch("rollup_usage").success
    assert (user.cached(), user.months()) == (before, [("2026-12", 2, 1, 2, 0, 0, 0)])
    launch()
    assert "Studied 2 chapters" in user.cached()[0]


def test_regenerate_profile_takes_one_user_and_shows_the_prose_only_if_asked(launch, user):
    other = User(user.path.with_name("other.db"))
    user.read("habakkuk", 1, at=ago(hours=1)).used("2026-12-01", 2)
    config = {"user": "user.db", "as_of": str(NOW)}

    quiet = launch("regenerate_profile", config=config)
    assert "Habakkuk" in user.cached()[0]
    assert "Habakkuk" not in repr(quiet.all_events)
    assert (other.cached(), user.months()) == (None, [])

    for force in (False, True):
        shown = launch("regenerate_profile", config=config | {"force": force, "show_prose": True})
        found = materialized(shown)["partner_profile_cache"]
        assert (found["prose"], found["written"]) == (user.cached()[0], force)


def test_regenerate_profile_names_a_user_that_it_cannot_find(launch):
    result = launch("regenerate_profile", config={"user": "../elsewhere.db"})
    assert not result.success
    assert "no user '../elsewhere.db'" in repr(result.all_events)


def test_one_run_has_one_as_of(defs, user, monkeypatch):
    others = [User(user.path.with_name(f"{n}.db")) for n in range(3)]
    hours = count()

    class RacingClock(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=next(hours))

    monkeypatch.setattr("amicus.times.datetime", RacingClock)
    monkeypatch.setattr("amicus.fleet.refresh._USERS_PER_SHARD", 1)
    as_of = materialized(defs.resolve_job_def("refresh_all").execute_in_process())["user_files"]
    assert {each.cached()[3] for each in (user, *others)} == {as_of["as_of"]}


def test_two_runs_that_start_together_end_as_a_serial_run(tmp_path):
    serial, raced = tmp_path / "serial", tmp_path / "raced"
    for folder in (serial, raced):
        demo.generate(folder, 30, as_of=NOW)
    refresh(serial)
    command = [sys.executable, "-m", "amicus", "run", raced, "--as-of", str(NOW)]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    lines = sorted(run.communicate()[0].splitlines()[0] for run in runs)
    assert lines == [
        "30 users: 0 written, 30 unchanged, 0 failed.",
        "30 users: 30 written, 0 unchanged, 0 failed.",
    ]
    assert results(raced) == results(serial)


def test_with_nothing_configured_it_runs_on_the_demo(home):
    job = build_deployment(Settings.from_environment()).resolve_job_def("refresh_all")
    assert materialized(job.execute_in_process())["partner_profile_cache"]["written"] == 25
    assert (Workspace(home / "demo").warehouse / "chat_topics.parquet").exists()


def test_a_run_of_the_command_is_in_the_instances_history(cli, user, home, monkeypatch, tmp_path):
    for folder in (home / "dagster", tmp_path / "their own"):
        assert cli("run", user.path).code == 0
        with dg.DagsterInstance.from_config(str(folder)) as instance:
            (run,) = instance.get_runs()
            assert (run.job_name, run.is_success) == ("refresh_all", True)
            assert instance.get_latest_materialization_event(dg.AssetKey("partner_profile_cache"))
            assert not instance.telemetry_enabled
        monkeypatch.setenv("DAGSTER_HOME", str(tmp_path / "their own"))
