"""What the first release offered and stored. Its fixtures were made by that release's own code."""

import json
import shutil
from pathlib import Path

import dagster as dg
import polars as pl
import pydantic
import pytest

import amicus
from amicus.fleet.workspace import Workspace
from amicus.pipelines.definitions import defs
from tests.helpers import NOW, User
from tests.surface import surface

FIXTURES = Path(__file__).parent / "fixtures"


def test_every_released_name_flag_argument_and_route_is_still_there():
    released, now = (
        set((FIXTURES / "format-3-surface.txt").read_text().splitlines()),
        set(surface()),
    )
    # An argument may stop being required, and no released call may need a new one.
    assert {line for line in released - now if line.replace(" required", "") not in now} == set()
    calls = {line.partition("(")[0] for line in released if "(" in line}
    assert [n for n in now - released if "required" in n and n.partition("(")[0] in calls] == []


def test_the_released_run_config_is_accepted():
    settings = {"as_of": str(NOW), "force": True, "app_compat": True, "workers": 4, "user": "a.db"}
    settings |= {"source": "s", "scripture_db": "c.db", "scheduler": "tcp://127.0.0.1:1"}
    config = {
        "resources": {"refresh": {"config": settings}},
        "ops": {"write_back": {"config": {"show_prose": True}}},
    }
    one_user = {"user": "a.db", "force": True, "as_of": str(NOW), "show_prose": True}
    for job, given in (
        ("refresh_all", config),
        ("rollup_usage", config),
        ("regenerate_profile", one_user),
    ):
        assert dg.validate_run_config(defs.resolve_job_def(job), given)


def test_a_released_file_and_home_work_unchanged(tmp_path, home, cli):
    source, left = tmp_path / "source", FIXTURES / "format-3-home"
    source.mkdir()
    user = User(shutil.copyfile(FIXTURES / "format-3.db", source / "user.db"))
    before = user.cached()[2], user.months()
    workspace = Workspace.of(source)
    shutil.copytree(left, workspace.folder)
    (home / "dagster").mkdir()
    shutil.move(workspace.folder / "dagster.yaml", home / "dagster")

    outcome = cli("run", source, "--as-of", NOW, "--json")

    assert (outcome.code, outcome.err, outcome.json["users"]) == (0, "", 1)
    assert outcome.json.keys() >= {
        *("users", "written", "unchanged", "failed", "opened", "skipped", "rows_left_out_count"),
        *("rows_left_out", "as_of", "dry_run", "warehouse"),
    }
    # The prose is reworded. The app's hash moves: that release misordered chapters of one second.
    assert (user.cached()[2], user.months()) == before
    assert user.cached()[0].startswith("Studied 4 chapters total, with 3 read in the last 30 days.")
    tables = sorted((left / "warehouse").iterdir())
    assert len(tables) == 6
    for path in tables:
        old, new = (
            pl.read_parquet(path),
            pl.read_parquet(Path(outcome.json["warehouse"], path.name)),
        )
        assert (new.schema, new.rows()) == (old.schema, old.rows())
    assert "max_concurrent_runs" in (home / "dagster" / "dagster.yaml").read_text()


def test_a_released_row_is_known_as_ours_when_its_owner_opts_out(tmp_path):
    user = User(shutil.copyfile(FIXTURES / "format-3.db", tmp_path / "user.db"))
    user.sql("CREATE TABLE user_preferences (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
    assert user.prefers("amicusEnabled", "0").profile().opted_out
    assert (user.cached(), user.months()) == (None, [])


@pytest.mark.parametrize(
    "name", [n for n in amicus.__all__ if hasattr(getattr(amicus, n), "__dataclass_fields__")]
)
def test_pydantic_takes_each_result_type(name):
    assert pydantic.TypeAdapter(getattr(amicus, name)).json_schema()


def test_a_profile_goes_through_pydantic_and_back(user):
    adapter, profile = pydantic.TypeAdapter(amicus.Profile), user.with_all_six_sections().profile()
    assert adapter.validate_python(json.loads(adapter.dump_json(profile))) == profile
