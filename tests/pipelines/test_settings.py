"""A run's options, as launchpad keys, as arguments of `build_defs` and as variables."""

import shutil
import socket
from pathlib import Path

import pytest

import amicus
from amicus.pipelines.mount import build_defs
from amicus.settings import load_settings
from tests.helpers import Run, User
from tests.jobs import QUIET, launch
from tests.other_program import other_program


@pytest.fixture(params=["launchpad", "build_defs", "variables"])
def run_with(request, source, code_location):
    """Runs `rollup_usage`, the smallest job that writes."""

    def run(**options):
        if request.param == "launchpad":
            return launch(source, job="rollup_usage", **options)
        config = dict(QUIET)
        if request.param == "build_defs":
            defs = build_defs(source, automation=False, **options)
        else:
            once = {"accept_removals": options.pop("accept_removals", False)}  # It has no variable.
            config["resources"] = {"refresh": {"config": once}}
            options["exclude"] = ":".join(options.get("exclude", ()))
            defs = code_location(source=source, **options)
        return defs.resolve_job_def("rollup_usage").execute_in_process(config)

    return run


@pytest.mark.slow
def test_each_option_takes_effect(run_with, source, user):
    for number in range(10):
        shutil.copy(user.used("2026-12-01", 1).path, source / f"gone-{number}.db")
    assert run_with(warehouse="prod", write_back=False).success
    assert Run(source, "prod").report.users == 11
    assert not user.sql("SELECT 1 FROM sqlite_master WHERE name = 'amicus_usage_monthly'")

    for path in source.glob("gone-*"):
        path.unlink()
    passed_over = [User(source / name).used("2026-12-01", 2) for name in ("old/a.db", "b.test.db")]
    with other_program(user.used("2026-12-01", 2).path):
        options = {"app_waits": True, "accept_removals": True, "exclude": ["old", "*.test.db"]}
        assert run_with(warehouse="prod", write_back=True, **options).success
    assert [len(each.months()) for each in (user, *passed_over)] == [1, 0, 0]
    assert Run(source, "prod").report.users == 1


@pytest.mark.parametrize(
    "name",
    ["CRON", "TIMEZONE", "SENSOR_SECONDS", "WORKERS", "KEEP_RUNS", "WRITE_BACK", "APP_WAITS"],
)
def test_a_wrong_variable_is_named(code_location, name):
    wanted = f"AMICUS_{name} must be .*, not 'nightly'"
    with pytest.raises(amicus.InvalidInputError, match=wanted):
        code_location(**{name: "nightly"})


@pytest.mark.parametrize(
    "wrong",
    [{"worker": 2}, {"workers": 0}, {"name": "a b"}, {"warehouse": "../b"}, {"timezone": ""}],
)
def test_a_wrong_argument_is_named(source, wrong):
    with pytest.raises(amicus.InvalidInputError, match=f"^{next(iter(wrong))} "):
        build_defs(source, **wrong)


@pytest.mark.parametrize("exclude", ["old", Path("old"), ["old"]])
def test_exclude_takes_one_path_or_a_list(exclude):
    assert list(load_settings(exclude=exclude).exclude) == ["old"]


def test_a_port_that_is_taken_is_named(cli, user, home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("dev", user.path, "--port", taken.getsockname()[1])
    assert (outcome.code, "already in use" in outcome.err, home.exists()) == (1, True, False)
