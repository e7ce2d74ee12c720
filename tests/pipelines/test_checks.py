"""Each check fails on the fault that it is for. Those that block leave every file as it was."""

from dataclasses import replace

import dagster as dg
import polars as pl
import pytest

import amicus
from amicus.engine.checks import CHECKS
from amicus.engine.steps import STEPS

FIRST_GENRE = pl.col("genre_distribution").list.head(1)
FAULTS = {
    "shares_sum_to_one": lambda table: table.with_columns(FIRST_GENRE),
    "prose_is_within_budget": lambda table: table.with_columns(token_count=201),
    "profile_keys_are_unique": lambda table: pl.concat([table, table]),
    "monthly_totals_equal_daily_counters": lambda table: table.head(0),
    "month_keys_are_unique": lambda table: pl.concat([table, table]),
}


def failed(result):
    checks = result.get_asset_check_evaluations()
    return {check.check_name: check for check in checks if not check.passed}


@pytest.fixture(params=CHECKS, ids=lambda check: check.name)
def broken(request, monkeypatch, user):
    """A check whose table is built wrongly."""
    check = request.param
    step = STEPS[check.table]
    faulty = replace(step, build=lambda *args: FAULTS[check.name](step.build(*args)))
    monkeypatch.setitem(STEPS, check.table, faulty)
    user.with_all_six_sections().used("2026-12-01", 2)
    return check


def test_every_check_passes_on_sound_data(launch, user):
    user.with_all_six_sections().used("2026-12-01", 2)
    result = launch()
    assert (len(result.get_asset_check_evaluations()), failed(result)) == (8, {})


def test_a_blocking_check_stops_the_write_back(broken, launch, user):
    before = user.dump()
    result = launch()
    assert failed(result)[broken.name].severity == dg.AssetCheckSeverity.ERROR
    assert not result.events_for_node("write_back")
    assert (result.success, user.dump()) == (False, before)


def test_it_also_stops_a_lone_write_back_the_command_and_the_call(broken, launch, user, cli):
    before = user.dump()
    assert not launch(assets=["partner_profile_cache", "amicus_usage_monthly"]).success
    outcome = cli("run", user.path)
    assert (outcome.code, outcome.err.count("\n")) == (1, 1)
    assert broken.name in outcome.err
    if broken.guards_profile:
        with pytest.raises(amicus.AmicusError, match=broken.name):
            user.profile()
    assert user.dump() == before


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("files_are_readable", lambda user: user.path.with_name("x.db").write_text("?" * 999)),
        ("no_rows_are_left_out", lambda user: user.read("job", 1, at="yesterday")),
        ("books_and_scholars_are_known", lambda user: user.read("tobit", 1)),
        ("books_and_scholars_are_known", lambda user: user.opened(None, scholar_id="bede")),
    ],
)
def test_a_warning_lets_the_run_go_on_and_stays_until_it_is_mended(launch, user, name, fault):
    fault(user)
    for _ in range(2):
        result = launch()
        assert list(failed(result)) == [name]
        assert failed(result)[name].severity == dg.AssetCheckSeverity.WARN
        assert result.success
    assert user.cached()
