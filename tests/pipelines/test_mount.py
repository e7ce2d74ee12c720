"""Two sources in a code location that has assets, jobs and an executor of its own."""

import dagster as dg
import polars as pl
import pytest
from dagster.components.testing import create_defs_folder_sandbox

import amicus
from amicus.pipelines.mount import AmicusComponent, build_defs
from tests.helpers import NOW, User
from tests.jobs import materialized


@dg.asset
def hosts_own():
    return 1


@dg.asset(
    ins={
        "prod": dg.AssetIn(["prod", "monthly_usage"]),
        "beta": dg.AssetIn(["beta", "monthly_usage"]),
        "optional": dg.AssetIn(["beta", "stg_usage_days"]),
    }
)
def queries(prod: pl.DataFrame, beta: pl.LazyFrame, optional: pl.LazyFrame | None):
    assert (type(prod), type(beta), type(optional)) == (pl.DataFrame, pl.LazyFrame, pl.LazyFrame)
    return prod["query_count"].sum(), beta.collect()["query_count"].sum()


@pytest.fixture
def people(tmp_path):
    return {
        name: User(tmp_path / name / "u.db").used("2026-12-01", n)
        for name, n in (("prod", 3), ("beta", 5))
    }


@pytest.fixture
def host(people, tmp_path):
    own = dg.Definitions(
        assets=[hosts_own, queries],
        jobs=[dg.define_asset_job("refresh_all", [hosts_own]), dg.define_asset_job("everything")],
        executor=dg.multiprocess_executor,
    )
    return dg.Definitions.merge(
        own,
        build_defs(tmp_path / "prod", name="prod", as_of=NOW, cron="0 4 * * *"),
        build_defs(str(tmp_path / "beta"), name="beta", automation=False),
    )


@pytest.mark.slow
def test_each_job_runs_its_own_source_and_nothing_of_the_hosts(host, people):
    dg.Definitions.validate_loadable(host)
    assert [(s.name, s.cron_schedule) for s in host.schedules] == [
        ("prod_nightly_refresh", "0 4 * * *")
    ]
    assert [sensor.name for sensor in host.sensors] == ["prod_source_changed"]
    job = host.resolve_job_def("prod_refresh_all")

    assert {name.partition("/")[0] for name in materialized(job.execute_in_process())} == {"prod"}
    assert job.executor_def.name == "multiprocess"
    assert (people["prod"].cached()[3], people["beta"].cached()) == (
        "2026-12-20T12:00:00.000Z",
        None,
    )
    host.resolve_job_def("beta_rollup_usage").execute_in_process()
    host.resolve_job_def("beta_regenerate_profile").execute_in_process({"user": "u.db"})
    assert people["beta"].cached() and people["beta"].months()


@pytest.mark.slow
def test_a_hosts_asset_loads_tables_in_the_same_run_or_a_later_one(host):
    job = host.resolve_job_def("everything")
    with pytest.raises(amicus.AmicusError, match=r"monthly_usage\.parquet is missing"):
        job.execute_in_process(asset_selection=[queries.key])
    for selection in ([queries.key, *queries.dependency_keys], [queries.key]):
        result = job.execute_in_process(asset_selection=selection)
        assert result.output_for_node("queries") == (3, 5)
    assert host.load_asset_value(["beta", "user_files"])["user_key"].to_list() == ["u.db"]


def test_a_host_keeps_a_resource_of_its_own_named_warehouse(people, tmp_path):
    own = dg.Definitions(resources={"warehouse": "theirs"})
    host = dg.Definitions.merge(own, build_defs(tmp_path / "prod", as_of=NOW))

    assert host.resolve_job_def("rollup_usage").execute_in_process().success
    assert (host.resources["warehouse"], len(people["prod"].months())) == ("theirs", 1)


def test_the_component_mounts_a_source_from_yaml(people, tmp_path, monkeypatch):
    monkeypatch.setenv("WORKERS", "1")
    passed_over = User(tmp_path / "prod" / "old.db").used("2026-12-01", 1)
    attributes = {
        "source": str(tmp_path / "prod"),
        "name": "prod",
        "automation": False,
        "workers": "{{ env.WORKERS }}",
        "exclude": ["old.db"],
        "as_of": NOW,
    }
    contents = {"type": "amicus.pipelines.mount.AmicusComponent", "attributes": attributes}
    with create_defs_folder_sandbox() as sandbox:
        path = sandbox.scaffold_component(AmicusComponent, defs_yaml_contents=contents)
        with sandbox.load_component_and_build_defs(path) as (_, defs):
            assert defs.resolve_job_def("prod_rollup_usage").execute_in_process().success
    assert (len(people["prod"].months()), passed_over.months()) == (1, [])
