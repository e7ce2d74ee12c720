"""What earlier releases offered and stored. Each fixture was made by its release's own code."""

import json
import shutil
from pathlib import Path

import dagster as dg
import polars as pl
import pydantic
import pytest

import amicus
from amicus.pipelines.definitions import defs
from amicus.warehouse import parquet
from tests.fleet.conftest import TABLES, contents, everything_under
from tests.helpers import NOW, Run, User, folder_for, refresh
from tests.surface import surface

FIXTURES = Path(__file__).parent / "fixtures"
ANALYSTS_TABLES = (
    *("profile_signals", "monthly_usage", "study_activity_monthly"),
    *("chat_topics", "rejected_rows", "unknown_ids"),
)


def test_every_released_name_flag_argument_and_route_is_still_there():
    released, now = (
        set((FIXTURES / "format-4-surface.txt").read_text().splitlines()),
        set(surface()),
    )
    released.remove("asset stg_journeys")  # It is `stg_plans`, with every kind of plan.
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


@pytest.mark.slow
def test_a_file_and_a_home_of_format_3_work(tmp_path, home, cli, logged):
    source, left = tmp_path / "source", FIXTURES / "format-3-home"
    source.mkdir()
    user = User(shutil.copyfile(FIXTURES / "format-3.db", source / "user.db"))
    before = user.cached()[2], user.months()
    folder = shutil.copytree(left, folder_for(source))
    (home / "dagster").mkdir()
    shutil.move(folder / "dagster.yaml", home / "dagster")

    outcome = cli("run", source, "--as-of", NOW, "--history", "--json")

    assert (outcome.code, outcome.err, logged(), outcome.json["users"]) == (0, "", [], 1)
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
    assert (home / "dagster" / "dagster.yaml").read_text() == (left / "dagster.yaml").read_text()


@pytest.fixture
def format_4(tmp_path):
    """A source of six users, with the warehouse that three nightly runs of format 4 left.

    All that b has read is Habakkuk, and the others have read Job.
    """
    source = tmp_path / "source"
    source.mkdir()
    for name in "abcdef":
        user = User(shutil.copyfile(FIXTURES / "format-4-profile.db", source / f"{name}.db"))
        if name != "b":
            user.sql("DELETE FROM reading_progress")
            user.read("job", 1, at="2026-12-01 10:00:00")
    shutil.copytree(FIXTURES / "format-4-home", folder_for(source))
    return source


def opt_out(user):
    user.sql("CREATE TABLE user_preferences (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
    return user.prefers("amicusEnabled", "0")


def test_a_home_of_format_4_works_without_a_warning_and_keeps_its_totals(format_4, cli, logged):
    outcome = cli("run", format_4, "--as-of", NOW, "--no-history", "--json")

    assert (outcome.code, outcome.err, outcome.json["read"]) == (0, "", 6)
    stored = Run(format_4)
    for name in ("fleet_totals", *ANALYSTS_TABLES):
        old = pl.read_parquet(FIXTURES / "format-4-home" / "warehouse" / f"{name}.parquet")
        new = stored.table(name).select(old.columns)
        if name == "fleet_totals":
            assert new["run_day"].dt.day().to_list() == [17, 18, 19, 20]
            new = new.head(3)
        assert (new.schema, new.rows()) == (old.schema, old.rows())
    assert {path.stem for path in contents(stored.warehouse.tables)} == {*TABLES, "fleet_totals"}
    assert not (stored.warehouse.folder / "bad_rows").exists()
    report = cli("report", format_4, "--json")
    assert (report.code, report.err, logged()) == (0, "", [])
    assert "2026-12-17" in report.out


def test_the_first_run_after_the_upgrade_refuses_an_empty_source(format_4, cli):
    before = contents(warehouse := folder_for(format_4) / "warehouse")
    for path in format_4.iterdir():
        path.unlink()
    for _ in range(2):
        outcome = cli("run", format_4, "--no-history")
        assert (outcome.code, contents(warehouse)) == (1, before)
        assert "6 of its 6 users have gone" in outcome.err


@pytest.mark.parametrize("has_moved", [False, True])
def test_an_opt_out_reaches_another_sources_warehouse_of_format_4(format_4, home, has_moved):
    folder, path = folder_for(format_4), format_4 / "b.db"
    if has_moved:  # Then only its inode tells, which a fixture cannot hold.
        manifest = pl.scan_parquet(folder / "manifest.parquet")
        inode = pl.when(user_key="b.db").then(pl.lit(f"{path.stat().st_ino}:1:1:1"))
        rewritten = parquet.write(manifest.with_columns(fingerprint=inode), folder)
        rewritten.path.replace(folder / "manifest.parquet")
        path = format_4.rename(format_4.with_name("moved")) / "b.db"
    totals = (folder / "warehouse" / "fleet_totals.parquet").read_bytes()
    assert "habakkuk" in everything_under(home)

    refresh(opt_out(User(path)).path)

    assert "abakkuk" not in everything_under(home)
    assert pl.read_parquet(folder / "warehouse" / "profiles.parquet").height == 5
    assert (folder / "warehouse" / "fleet_totals.parquet").read_bytes() == totals


@pytest.mark.parametrize("name", ["format-4.db", "format-4-profile.db"])
def test_a_run_on_a_file_of_format_4_changes_nothing_but_the_pipelines_rows(tmp_path, name):
    user = User(shutil.copyfile(FIXTURES / name, tmp_path / "user.db"))
    before = user.dump()
    assert refresh(user.path).report.failed == {}
    moved = {line.split('"')[1] for line in set(before) ^ set(user.dump())}
    assert moved <= {"partner_profile_cache", "amicus_pipeline_state", "amicus_usage_monthly"}
    assert user.months() == [("2026-11", 2, 1, 2, 2, 2, 2)]
    assert user.profile().cache_hit


@pytest.mark.parametrize("name", ["format-3.db", "format-4-profile.db"])
def test_a_released_row_is_known_as_ours_when_its_owner_opts_out(tmp_path, name):
    user = User(shutil.copyfile(FIXTURES / name, tmp_path / "user.db"))
    assert user.cached() and opt_out(user).profile().opted_out
    assert (user.cached(), user.months()) == (None, [])


@pytest.mark.parametrize(
    "name", [n for n in amicus.__all__ if hasattr(getattr(amicus, n), "__dataclass_fields__")]
)
def test_pydantic_takes_each_result_type(name):
    assert pydantic.TypeAdapter(getattr(amicus, name)).json_schema()


def test_a_profile_goes_through_pydantic_and_back(user):
    adapter, profile = pydantic.TypeAdapter(amicus.Profile), user.with_all_six_sections().profile()
    assert adapter.validate_python(json.loads(adapter.dump_json(profile))) == profile


@pytest.fixture
def format_5(tmp_path, home):
    """The home that tests/report/test_released_home.py describes, and its warehouse's folder."""
    return shutil.copytree(FIXTURES / "format-5-home", home) / "sources" / "prod"


def test_a_home_of_format_5_is_read_as_it_is_and_left_in_todays_form_by_an_erasure(
    format_5, tmp_path, cli, home
):
    before = contents(home)
    assert [(w["name"], w["users"]) for w in cli("sources", "--json").json] == [("prod", 7)]
    export = ("user", "export", tmp_path, "b.db", "--warehouse", "prod", "-o", tmp_path / "b.zip")
    assert (cli(*export, "--json").json["warehouses"], contents(home)) == (["prod"], before)

    assert cli("user", "erase", tmp_path, "b.db", "--warehouse", "prod").code == 0
    (tmp_path / "b.zip").unlink()

    assert "abakkuk" not in everything_under(home)
    assert not (format_5 / "ledger.parquet").exists()
    assert [(w["source"], w["users"]) for w in cli("sources", "--json").json] == [("/srv/users", 6)]
    assert "6 of its 6 users have gone" in cli("run", tmp_path, "--warehouse", "prod").err
