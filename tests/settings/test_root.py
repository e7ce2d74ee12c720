"""Root must not leave files that the service's account cannot read."""

import os

import pytest

from tests.fleet.conftest import contents

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as root")

SERVICE = 54_321


def hand_over(folder):
    for path in (folder, *folder.rglob("*")):
        os.chown(path, SERVICE, SERVICE)


def test_root_is_refused_in_a_services_home(project, cli, home):
    assert cli("run").code == 0
    hand_over(home)
    before = contents(home)

    for command in (["user", "erase", "ann.db"], ["run"], ["report", "--json"], ["demo"]):
        outcome = cli(*command)
        assert (outcome.code, f"sudo -u '#{SERVICE}'" in outcome.err) == (1, True), command

    assert cli("usage", "backups/ann.db", "--write-back").code == 0  # It needs no home.
    assert contents(home) == before
    assert {path.stat().st_uid for path in home.rglob("*")} == {SERVICE}


def test_root_is_refused_before_the_services_first_run_and_in_its_dagster_home(
    project, cli, home, tmp_path, monkeypatch
):
    (instance := tmp_path / "dagster").mkdir()
    hand_over(instance)
    with monkeypatch.context() as patch:
        patch.setenv("DAGSTER_HOME", str(instance))
        assert (cli("run").code, list(instance.iterdir())) == (1, [])
    (fresh := tmp_path / "fresh").mkdir()
    hand_over(fresh)
    monkeypatch.setenv("AMICUS_HOME", str(fresh))
    assert (cli("run").code, list(fresh.iterdir())) == (1, [])


def test_root_goes_on_where_it_has_always_run_as_in_a_containers_volume(project, cli, home):
    assert cli("run").code == 0
    os.chown(home, SERVICE, SERVICE)
    assert cli("run").code == 0
