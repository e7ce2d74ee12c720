import stat
from datetime import date
from pathlib import Path

import dagster as dg
import polars as pl
import pytest

from amicus.pipelines.mount import build_defs
from tests.helpers import NOW, User, ago
from tests.report.conftest import totals_file


@pytest.fixture
def launch(user):
    """Runs a job of a mounted source. Returns the metadata of what it materialized, by name."""
    defs = build_defs(user.with_all_six_sections().path.parent, name="prod", automation=False)

    def run(job, assets=None, **config):
        result = defs.resolve_job_def(f"prod_{job}").execute_in_process(
            {"resources": {"prod_refresh": {"config": {"as_of": str(NOW)} | config}}},
            asset_selection=assets and [dg.AssetKey(["prod", name]) for name in assets],
        )
        events = [event.materialization for event in result.get_asset_materialization_events()]
        return {e.asset_key.path[1]: {k: v.value for k, v in e.metadata.items()} for e in events}

    return run


@pytest.mark.slow
def test_a_refresh_ends_with_the_totals_and_the_report_has_a_job_of_its_own(launch, user):
    User(user.path.with_name("other.db"))  # Dagster's log gives no counts for a fleet of one.
    refreshed = launch("refresh_all")
    assert "fleet_report" not in refreshed
    name, totals = refreshed.popitem()
    assert (name, totals["dagster/row_count"]) == ("fleet_totals", 1)
    assert totals["dagster/column_schema"].columns[0].name == "run_day"

    ((name, report),) = launch("write_report", as_of=ago(days=9)).items()
    assert (name, report["as_of"]) == ("fleet_report", "2026-12-20T12:00:00.000Z")
    page = Path(report["path"])
    assert "2 with a profile" in page.read_text("utf-8")
    assert stat.S_IMODE(page.stat().st_mode) == 0o600


@pytest.mark.slow
def test_a_run_for_one_user_leaves_the_totals_alone(launch, user):
    assert "fleet_totals" in launch("refresh_all", ["fleet_totals"], as_of=ago(days=1))
    assert "fleet_totals" not in launch("refresh_all", user="user.db")
    days = pl.read_parquet(totals_file(user.path.parent))["run_day"].to_list()
    assert days == [date(2026, 12, 19)]


def test_the_report_before_any_run_says_to_run_first(launch):
    with pytest.raises(Exception, match="has no warehouse yet"):
        launch("write_report")
