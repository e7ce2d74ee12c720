import subprocess
import sys
from datetime import UTC, datetime, timedelta
from itertools import count

import dagster as dg
import polars as pl
import pytest

from amicus import demo
from amicus.fleet.workspace import Workspace
from amicus.pipelines.definitions import defs as default_defs
from amicus.pipelines.mount import build_defs
from amicus.userfile.targets import TARGETS
from tests.fleet.conftest import TABLES, results
from tests.helpers import NOW, Run, User, refresh
from tests.jobs import launch, materialized, run

STORED = [name for name in TABLES if "." not in name]


def test_every_asset_is_a_stored_table_of_the_whole_fleet_even_after_a_rerun(defs, source, user):
    user.with_all_six_sections().used("2026-12-01", 2)
    refresh(source)
    found = materialized(launch(source))

    assert found.keys() >= {*STORED, *(target.name for target in TARGETS)}
    for name, metadata in found.items():
        spec = defs.resolve_assets_def(name).get_asset_spec(dg.AssetKey(name))
        assert spec.group_name != "default"
        assert "row" in spec.description.split(".")[0]
        assert "$" not in spec.description
        assert spec.kinds
        assert metadata["dagster/column_schema"].columns
        if "write_back" not in spec.group_name:
            path = Workspace.of(source).warehouse / f"{name}.parquet"
            assert metadata["path"] == str(path)
            assert metadata["dagster/row_count"] == pl.read_parquet(path).height
    assert found["stg_chapters"]["dagster/row_count"] == 13


def test_descriptions_show_the_rules_in_force(source, tmp_path):
    (tmp_path / "rules.toml").write_text("focus_days = 9\nmax_tokens = 120")
    graph = build_defs(source, rules=tmp_path / "rules.toml").resolve_asset_graph()
    assert "in the 9 days" in graph.get(dg.AssetKey("current_focus")).description
    assert "at most 120 tokens" in graph.get(dg.AssetKey("profiles")).description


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


def test_the_write_back_assets_count_written_unchanged_and_failed(source, user):
    refresh(User(user.path.with_name("done.db")).path)
    user.used("2026-12-01", 2).path.with_name("bad.db").write_text("not SQLite " * 100)
    User(user.path.with_name("no usage.db"))
    found = materialized(launch(source))
    counts = {
        name: [found[name][key] for key in ("written", "unchanged", "failed")]
        for name in ("partner_profile_cache", "amicus_usage_monthly")
    }
    assert counts == {"partner_profile_cache": [2, 1, 1], "amicus_usage_monthly": [1, 2, 1]}


def test_a_run_that_reaches_no_file_fails(source, user):
    user.path.write_text("not SQLite " * 100)
    assert not launch(source).success


def test_the_log_shows_the_reading_and_the_writing(source, instance):
    result = launch(source, instance=instance)
    lines = {(entry.step_key, entry.user_message) for entry in instance.all_logs(result.run_id)}
    assert lines >= {("extract", "Reading: 1 of 1 files"), ("write_back", "Writing: 1 of 1 files")}


def test_rollup_usage_leaves_the_profile_alone(source, user):
    user.read("job", 1).profile()
    before = user.read("job", 2).used("2026-12-01", 2).cached()
    assert launch(source, job="rollup_usage").success
    assert (user.cached(), user.months()) == (before, [("2026-12", 2, 1, 2, 0, 0, 0)])
    run(source)
    assert "Studied 2 chapters" in user.cached()[0]


def test_one_run_has_one_as_of(source, user, monkeypatch):
    others = [User(user.path.with_name(f"{n}.db")) for n in range(3)]
    hours = count()

    class RacingClock(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=next(hours))

    monkeypatch.setattr("amicus.times.datetime", RacingClock)
    as_of = materialized(launch(source, as_of=None))["user_files"]["as_of"]
    assert {each.cached()[3] for each in (user, *others)} == {as_of}
    assert {Run(source).warehouse[name].built_from["as_of"] for name in TABLES} == {as_of}


def test_two_commands_that_start_together_end_as_a_serial_run(tmp_path):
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
    result = default_defs.resolve_job_def("refresh_all").execute_in_process()
    found = materialized(result)["partner_profile_cache"]
    assert found["written"] + found["opted_out"] == len(list((home / "demo").glob("*.db"))) >= 25
    assert (Workspace.of(home / "demo").warehouse / "chat_topics.parquet").exists()


@pytest.mark.parametrize("own_folder", [False, True])
def test_a_run_of_the_command_is_in_the_instances_history(cli, user, home, monkeypatch, own_folder):
    folder = home.parent / "their own" if own_folder else home / "dagster"
    monkeypatch.setenv("DAGSTER_HOME", str(folder) if own_folder else "")
    assert cli("run", user.path, "--no-history").code == 0
    assert not folder.exists()
    assert cli("run", user.path).code == 0
    with dg.DagsterInstance.from_config(str(folder)) as instance:
        (recorded,) = instance.get_runs()
        assert (recorded.job_name, recorded.is_success) == ("refresh_all", True)
        assert instance.get_latest_materialization_event(dg.AssetKey("partner_profile_cache"))
        assert not instance.telemetry_enabled
