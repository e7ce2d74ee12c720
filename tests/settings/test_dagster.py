"""The project file and the recorded settings, in the code location and in a host's mounts."""

import json
import runpy

import dagster as dg
import pytest
from dagster.components.testing import create_defs_folder_sandbox

import amicus
from amicus.pipelines.mount import AmicusComponent, build_defs
from tests.fleet.conftest import contents
from tests.helpers import Run, User
from tests.jobs import QUIET, logged
from tests.manual import ROOT


def code_location():
    return runpy.run_path(str(ROOT / "pipelines" / "definitions.py"))["defs"]


def launch(defs, job="rollup_usage", config=QUIET, **launchpad):
    """Returns whether the run succeeded, and its log with the causes of its failures."""
    config = config | ({"resources": {"refresh": {"config": launchpad}}} if launchpad else {})
    with dg.DagsterInstance.ephemeral() as instance:
        result = defs.resolve_job_def(job).execute_in_process(
            config, instance, raise_on_error=False
        )
        causes = [str(event.step_failure_data.error) for event in result.get_step_failure_events()]
        return result.success, logged(result, instance) + "".join(causes)


@pytest.fixture
def lost_rules(project, cli):
    """A code location whose project file has lost its rules since the last run."""
    assert cli("run").code == 0
    file = project / "amicus.toml"
    file.write_text(file.read_text().partition("[rules]")[0])
    return code_location()


@pytest.mark.slow
def test_a_scheduled_run_fails_and_says_why_until_the_launchpad_resets_it(lost_rules):
    schedule = lost_rules.resolve_schedule_def("nightly_refresh")
    with dg.instance_for_test() as instance:
        context = dg.build_schedule_context(
            instance, repository_def=lost_rules.get_repository_def()
        )
        (asked,) = schedule.evaluate_tick(context).run_requests

    succeeded, log = launch(lost_rules, schedule.job_name, QUIET | asked.run_config)

    assert (succeeded, "last run with rules = " in log, "reset: [rules]" in log) == (
        False,
        True,
        True,
    )
    assert "minutes_studied" in Run("backups", "prod").warehouse.names()
    succeeded, log = launch(lost_rules, reset=["rules"])
    assert (succeeded, "rules has changed from" in log) == (True, True)


def test_the_sensors_tick_fails_and_says_why(lost_rules):
    sensor = lost_rules.resolve_sensor_def("source_changed")
    with dg.DagsterInstance.ephemeral() as instance:
        context = dg.build_sensor_context(instance, definitions=lost_rules)
        with pytest.raises(amicus.InvalidInputError, match="last run with rules = "):
            sensor.evaluate_tick(context)


@pytest.mark.slow
def test_the_defaults_that_the_launchpad_fills_in_do_not_count_as_given(folder, cli):
    assert cli("run", "backups", "--no-write-back").code == 0
    defs, before = build_defs("backups"), contents(folder / "backups")
    keys = type(defs.resources["refresh"]).to_config_schema().as_field()
    filled_in = json.loads(keys.default_value_as_json_str)
    assert filled_in["source"] == "backups"

    assert not launch(defs, **filled_in)[0]
    assert not launch(defs, "regenerate_profile", {"user": "ann.db"})[0]
    assert contents(folder / "backups") == before
    assert launch(defs, **filled_in | {"write_back": True})[0]


def test_two_mounts_share_the_safe_settings_but_no_source_or_warehouse(project, monkeypatch):
    monkeypatch.setenv("AMICUS_SOURCE", "elsewhere")
    monkeypatch.setenv("AMICUS_WAREHOUSE", "shared")
    defs = dg.Definitions.merge(build_defs(name="prod"), build_defs("beta", name="beta"))

    prod, beta = (defs.resources[f"{name}_refresh"].settings() for name in ("prod", "beta"))

    assert (prod.path(), prod.warehouse) == (project / "backups", "prod")
    assert (beta.source, beta.warehouse, beta.write_back) == ("beta", None, False)


def test_a_mount_takes_all_of_a_file_that_it_names(project, elsewhere):
    elsewhere()
    defs = build_defs("tuesday", config=project / "amicus.toml", require_opt_in=False)
    settings = defs.resources["refresh"].settings()
    assert (settings.warehouse, settings.write_back, settings.require_opt_in) == (
        "prod",
        False,
        False,
    )


def test_the_sample_users_never_go_into_a_named_warehouse(folder):
    (folder / "amicus.toml").write_text('warehouse = "prod"')
    assert code_location().resources["refresh"].settings().warehouse is None


def test_a_wrong_schedule_is_named_with_its_file(folder):
    (folder / "amicus.toml").write_text('source = "backups"\ncron = "nightly"')
    with pytest.raises(amicus.InvalidInputError, match=r"amicus\.toml: cron must be like '0 3"):
        code_location()


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"workers": 1.5}, "workers must be a whole number from 1 to 256, not 1.5"),
        ({"write_back": "maybe"}, "write_back must be true or false, not 'maybe'"),
    ],
)
def test_a_wrong_value_in_defs_yaml_is_named(tmp_path, wrong, named):
    attributes = {"source": str(User(tmp_path / "u.db").path), **wrong}
    yaml = {"type": "amicus.pipelines.mount.AmicusComponent", "attributes": attributes}
    with create_defs_folder_sandbox() as sandbox:
        path = sandbox.scaffold_component(AmicusComponent, defs_yaml_contents=yaml)
        with pytest.raises(Exception) as raised, sandbox.load_component_and_build_defs(path):
            pass
    assert str(raised.value.__cause__ or raised.value) == named
