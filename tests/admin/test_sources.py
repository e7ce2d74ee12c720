"""`amicus sources`."""

import io
import shutil
from pathlib import Path

from tests.admin.conftest import assert_refused, snapshot
from tests.helpers import folder_for, refresh

FORMAT_4_HOME = Path(__file__).parents[1] / "fixtures" / "format-4-home"


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_warehouses_are_listed_and_removed_by_name_or_by_source(source, cli, home, monkeypatch):
    assert cli("sources", "--json").json == []
    assert "There is no warehouse" in cli("sources").out
    unnamed = folder_for(source).name
    refresh(source)
    refresh(source, warehouse="prod")
    (home / "sources" / "no-manifest").mkdir()
    found = cli("sources", "--json").json
    assert [(w["name"], w["source"], w["users"]) for w in found] == [
        (name, str(source), 3) for name in (unnamed, "prod")
    ]
    name, users, *_, path = cli("sources").out.splitlines()[-1].split()
    assert (name, users, path) == ("prod", "3", str(source))
    before = snapshot(source)

    assert_refused(cli("sources", "remove", source, "--json"), 1, f"{unnamed} and prod")
    assert_refused(cli("sources", "remove", "..", "--json"), 1, ".. has no warehouse")
    assert_refused(cli("sources", "remove", "", "--json"), 2, "is empty")
    monkeypatch.setattr("sys.stdin", Terminal("n\n"))
    asked = cli("sources", "remove", "prod")
    assert asked.code == 1
    assert "fleet_totals: the trend and the closed months, which no run can rebuild?" in asked.err
    assert cli("sources", "--json").json == found

    assert cli("sources", "remove", "prod", "--yes", "--json").json == {"removed": found[1]}
    assert "fleet_totals" in cli("sources", "remove", source, "--yes").out
    assert [path.name for path in (home / "sources").iterdir()] == ["no-manifest"]
    assert snapshot(source) == before


def test_a_script_removes_no_warehouse_without_yes(source, cli, home, monkeypatch):
    refresh(source, warehouse="prod")
    before = snapshot(home)
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert_refused(cli("sources", "remove", "prod", "--json"), 2, "pass --yes")
    assert snapshot(home) == before


def test_a_warehouse_of_format_4_is_listed_without_a_source_and_can_be_removed(source, cli):
    folder = shutil.copytree(FORMAT_4_HOME, folder_for(source))
    (found,) = cli("sources", "--json").json
    assert (found["source"], found["users"]) == (None, 6)
    assert cli("sources").out.split()[-1] == "unknown"
    assert cli("sources", "remove", source, "--yes").code == 0
    assert not folder.exists()
