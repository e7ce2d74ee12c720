"""Each command takes its settings from the project file."""

import json
import os
import runpy
import subprocess
import sys
import zipfile
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from amicus.settings import load_settings
from tests.fleet.conftest import contents
from tests.helpers import Run, User
from tests.manual import ROOT
from tests.processes import free_port


def profiled():
    return Run("backups", "prod").table("profiles")["user_key"].to_list()


@pytest.mark.parametrize("from_elsewhere", [False, True])
def test_commands_need_no_path_and_no_flag(project, cli, elsewhere, home, from_elsewhere):
    before, named = contents(project / "backups"), ()
    if from_elsewhere:
        elsewhere()
        named = ("--config", "../project/amicus.toml")

    ran = cli("run", *named, "--json").json

    assert (ran["opted_out"], profiled()) == (1, ["ann.db"])
    assert "minutes_studied" in Run("backups", "prod").warehouse.names()
    assert cli("plan", *named, "--json").json["changed"] == 0
    assert cli("report", *named, "--json").json["totals"]["opted_out"] == 1
    assert cli("user", "export", "ann.db", "-o", "ann.zip", *named).code == 0
    with zipfile.ZipFile("ann.zip") as export:
        assert "warehouses/prod/profiles.json" in export.namelist()
    assert cli("user", "erase", "ann.db", *named, "--json").json["removed_from"] == ["prod"]
    assert (profiled(), contents(project / "backups")) == ([], before)
    assert [path.name for path in (home / "sources").iterdir()] == ["prod"]


@pytest.mark.live
def test_serve_needs_no_path_and_no_flag(project, monkeypatch):
    file, before = project / "amicus.toml", contents(project / "backups")
    file.write_text(f"port = {(port := free_port())}\n{file.read_text()}")
    monkeypatch.setenv("AMICUS_TOKEN", "token")
    command = [sys.executable, "-m", "amicus", "serve"]

    def profile(key):
        with closing(HTTPConnection("127.0.0.1", port)) as http:
            http.request("GET", f"/v1/users/{key}/profile", None, {"Authorization": "Bearer token"})
            return json.load(http.getresponse())

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert urlsplit(server.stdout.readline().strip()).port == port
            ann, bob = profile("ann.db"), profile("bob.db")
        finally:
            server.terminate()

    assert ("Studied 5" in ann["prose"], ann["stored"], bob["prose"]) == (True, False, "")
    assert contents(project / "backups") == before


def test_dev_hands_the_file_and_its_flags_to_the_code_location(project, cli, monkeypatch):
    def become_dagster(program, arguments, environment):
        monkeypatch.setattr(os, "environ", environment)

    monkeypatch.setattr(os, "execve", become_dagster)
    monkeypatch.setattr(os, "umask", lambda mask: 0)
    before = contents(project / "backups")
    assert cli("dev", "--port", free_port(), "--exclude", "bob.db").code == 0

    defs = runpy.run_path(str(ROOT / "pipelines" / "definitions.py"))["defs"]

    assert "minutes_studied" in {spec.key.path[0] for spec in defs.resolve_all_asset_specs()}
    assert defs.resolve_job_def("rollup_usage").execute_in_process().success
    assert Run("backups", "prod").table("user_files")["user_key"].to_list() == ["ann.db"]
    assert (load_settings().require_opt_in, contents(project / "backups")) == (True, before)


def test_a_path_wins_over_the_files_source(project, cli):
    User("tuesday/cy.db")
    assert cli("run", "tuesday", "--no-require-opt-in").code == 0
    assert profiled() == ["cy.db"]


@pytest.mark.parametrize(
    "command", [["run"], ["plan"], ["serve"], ["report", "--json"], ["user", "erase", "ann.db"]]
)
def test_without_a_path_or_a_source_the_call_is_wrong(folder, cli, home, command):
    outcome = cli(*command)
    assert (outcome.code, "give PATH" in outcome.err, home.exists()) == (2, True, False)


@pytest.mark.slow
def test_the_demo_leaves_the_projects_warehouse_alone(project, cli, home, monkeypatch):
    monkeypatch.setenv("AMICUS_WAREHOUSE", "prod")
    assert cli("demo", "--users", 1, "--json").json["written"] == 1
    assert not (home / "sources" / "prod").exists()


@pytest.mark.parametrize(
    ("in_file", "has_dagster_home", "flags", "is_recorded"),
    [
        ("", False, [], False),
        ("", True, ["--no-history"], False),
        ("history = false", True, [], False),
        ("history = true", False, [], True),
    ],
)
@pytest.mark.slow
def test_a_run_goes_through_dagster_only_when_asked(
    user, cli, home, tmp_path, monkeypatch, in_file, has_dagster_home, flags, is_recorded
):
    (tmp_path / "amicus.toml").write_text(in_file)
    monkeypatch.chdir(tmp_path)
    if has_dagster_home:
        monkeypatch.setenv("DAGSTER_HOME", str(home / "dagster"))
    assert cli("run", user.path, "--json", *flags).json["written"] == 1
    assert (home / "dagster").exists() == is_recorded
