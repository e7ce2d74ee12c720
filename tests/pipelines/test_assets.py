import subprocess
import sys
from datetime import timedelta

import dagster as dg
import polars as pl
import pytest
import time_machine

from amicus import demo, times
from amicus.pipelines.mount import build_defs
from tests.fleet.conftest import TABLES, results
from tests.helpers import NOW, Run, User, refresh
from tests.jobs import QUIET, launch, logged, materialized, watching

WRITTEN = ("partner_profile_cache", "amicus_usage_monthly")


def test_every_asset_is_a_stored_table_of_the_whole_fleet_even_after_a_rerun(defs, source, user):
    user.with_all_six_sections().used("2026-12-01", 2)
    User(source / "other.db")
    stored = refresh(source)
    result = launch(source)
    found = materialized(result)

    assert [check.passed for check in result.get_asset_check_evaluations()] == [True] * 11
    assert found.keys() >= {*TABLES, *WRITTEN}
    for name, metadata in found.items():
        spec = defs.resolve_assets_def(name).get_asset_spec(dg.AssetKey(name))
        assert spec.group_name != "default"
        assert "row" in spec.description.split(".")[0]
        assert "$" not in spec.description
        assert spec.kinds
        assert (spec.metadata | metadata)["dagster/column_schema"].columns
        if "write_back" not in spec.group_name:
            path = stored.warehouse.tables / f"{name}.parquet"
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


def test_a_run_logs_its_progress_and_counts_written_unchanged_and_failed(source, user, instance):
    User(source / "done.db").profile()
    user.used("2026-12-01", 2).path.with_name("bad.db").write_text("not SQLite " * 100)
    User(source / "no usage.db")
    result = launch(source, instance=instance)

    found = materialized(result)
    counts = [[found[name][key] for key in ("written", "unchanged", "failed")] for name in WRITTEN]
    assert counts == [[2, 1, 1], [1, 2, 1]]
    lines = {(entry.step_key, entry.user_message) for entry in instance.all_logs(result.run_id)}
    assert lines >= {("extract", "Reading: 4 of 4 files"), ("write_back", "Writing: 3 of 3 files")}


def test_a_run_without_write_back_does_not_say_that_it_writes(source, user, instance):
    result = launch(source, instance=instance, write_back=False)

    lines = [entry.user_message for entry in instance.all_logs(result.run_id)]
    progress = [line for line in lines if line.endswith(" of 1 files")]
    assert progress == ["Reading: 1 of 1 files", "Comparing: 1 of 1 files"]


@pytest.mark.slow
def test_a_run_that_reaches_no_file_fails(source, user):
    user.path.write_text("not SQLite " * 100)
    assert not launch(source).success
    User(source / "off.db").prefers("amicusEnabled", "0")
    assert not launch(source).success


def test_the_log_holds_no_figure_of_a_source_of_one_person(source, user, instance):
    user.with_all_six_sections().used("2026-12-01", 7_654_321)
    result = launch(source, instance=instance)

    values = [value for found in materialized(result).values() for value in found.values()]
    assert {value for value in values if isinstance(value, int | float)} == {0, 1}
    log = repr(instance.all_logs(result.run_id))
    assert [word for word in ("7654321", "Romans", "calvin", "Covenant") if word in log] == []


def test_rollup_usage_leaves_the_profile_alone(source, user):
    user.read("job", 1).profile()
    before = user.read("job", 2).used("2026-12-01", 2).cached()
    assert launch(source, job="rollup_usage").success
    assert (user.cached(), user.months()) == (before, [("2026-12", 2, 1, 2, 0, 0, 0)])
    refresh(source)
    assert "Studied 2 chapters" in user.cached()[0]


def test_one_run_has_one_as_of_however_long_it_takes(source, user, instance):
    others = [User(source / f"{number}.db") for number in range(3)]
    with (
        time_machine.travel(times.resolve(None)) as clock,
        watching(instance, lambda entry: clock.shift(timedelta(minutes=5))),
    ):
        as_of = materialized(launch(source, as_of=None, instance=instance))["user_files"]["as_of"]
        assert times.resolve(None) - times.parse(as_of) > timedelta(hours=2)
    assert {each.cached()[3] for each in (user, *others)} == {as_of}


@pytest.mark.live
def test_two_commands_that_start_together_end_as_a_serial_run(tmp_path):
    serial, raced = tmp_path / "serial", tmp_path / "raced"
    for folder in (serial, raced):
        demo.generate(folder, 30, as_of=NOW)
    refresh(serial)
    command = [sys.executable, "-m", "amicus", "run", raced, "--history", "--as-of", str(NOW)]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    lines = sorted(run.communicate()[0].splitlines()[0] for run in runs)
    assert lines == [
        "30 users: 0 written, 30 unchanged, 0 failed.",
        "30 users: 30 written, 0 unchanged, 0 failed.",
    ]
    assert results(raced) == results(serial)


@pytest.mark.slow
def test_without_a_source_it_says_so_and_runs_on_the_demo(code_location, home, instance, caplog):
    job, warning = code_location().resolve_job_def("refresh_all"), "AMICUS_SOURCE is not set"
    assert warning in caplog.text
    result = job.execute_in_process(QUIET, instance)
    assert warning in logged(result, instance)
    found = materialized(result)["partner_profile_cache"]
    assert found["written"] + found["opted_out"] == len(list((home / "demo").glob("*.db"))) >= 25
    assert Run(home / "demo").table("chat_topics").height
