"""Each check fails on the fault that it is for. Those that block leave every file as it was."""

from dataclasses import replace

import dagster as dg
import polars as pl
import pytest

import amicus
from amicus.engine.invariants import INVARIANTS
from amicus.engine.steps import STEPS
from tests.helpers import User, refresh
from tests.jobs import failed_checks, launch, plain

FIRST_GENRE = pl.col("genre_distribution").list.head(1)
FAULTS = {
    "shares_sum_to_one": lambda table: table.with_columns(FIRST_GENRE),
    "prose_is_within_budget": lambda table: table.with_columns(pl.col("token_count") + 200),
    "profile_keys_are_unique": lambda table: pl.concat([table, table]),
    "monthly_totals_equal_daily_counters": lambda table: table.head(0),
    "month_keys_are_unique": lambda table: pl.concat([table, table]),
}


def damaged_where_we_do_not_read(user):
    [(page,)] = user.sql("SELECT rootpage FROM sqlite_master WHERE name = 'reading_streaks'")
    [(size,)] = user.sql("PRAGMA page_size")
    content = bytearray(user.path.read_bytes())
    content[(page - 1) * size : page * size] = bytes(size)
    user.path.write_bytes(content)


def test_every_check_passes_on_sound_data(source, user):
    user.with_all_six_sections().used("2026-12-01", 2)
    result = launch(source)
    assert (len(result.get_asset_check_evaluations()), failed_checks(result)) == (11, {})


@pytest.mark.parametrize("check", INVARIANTS, ids=lambda check: check.name)
def test_a_blocking_check_stops_every_way_to_a_write(check, source, user, cli, monkeypatch):
    step = STEPS[check.tables[0]]
    faulty = replace(step, build=lambda *args: FAULTS[check.name](step.build(*args)))
    monkeypatch.setitem(STEPS, step.name, faulty)
    before = user.with_all_six_sections().used("2026-12-01", 2).dump()

    result = launch(source)
    assert failed_checks(result)[check.name].severity == dg.AssetCheckSeverity.ERROR
    assert not (result.success or result.events_for_node("write_back"))
    assert not launch(source, assets=["partner_profile_cache", "amicus_usage_monthly"]).success
    outcome = cli("run", source, "--no-history")
    assert (outcome.code, outcome.err.count("\n")) == (1, 1)
    assert check.name in outcome.err
    if step.name != "monthly_usage":
        with pytest.raises(amicus.AmicusError, match=check.name):
            user.profile()
    assert user.dump() == before


def test_each_warning_names_its_files_and_stays_until_they_are_mended(source, user):
    (source / "stray.db").write_text("?" * 999)
    User(source / "time.db").read("job", 1, at="yesterday")
    User(source / "book.db").read("tobit", 1)
    User(source / "scholar.db").opened(None, scholar_id="bede")
    User(source / "read-only.db").path.chmod(0o444)
    damaged_where_we_do_not_read(User(source / "damaged.db"))
    for _ in range(2):
        result = launch(source)
        warnings = failed_checks(result)
        details = {name: plain(check.metadata) for name, check in warnings.items()}
        assert {
            name: list(found.get("files") or found["failures"]) for name, found in details.items()
        } == {
            "files_are_readable": ["stray.db"],
            "no_rows_are_left_out": ["time.db"],
            "books_and_scholars_are_known": ["book.db", "scholar.db"],
            "files_are_writable": ["damaged.db", "read-only.db"],
        }
        assert {check.severity for check in warnings.values()} == {dg.AssetCheckSeverity.WARN}
        assert result.success
    assert user.cached()


def test_damage_since_our_last_write_is_found_before_the_next(source, user):
    refresh(source)
    damaged_where_we_do_not_read(user)
    for _ in range(2):
        assert list(refresh(source, force=True).report.unwritable) == ["user.db"]


def test_a_fleet_that_shrank_is_a_warning_that_names_at_most_50(source, user):
    for number in range(60):
        (source / f"{number}.db").write_bytes(user.path.read_bytes())
    refresh(source)
    for path in source.iterdir():
        path.unlink()
    (check,) = failed_checks(launch(source)).values()
    found = plain(check.metadata)
    assert check.check_name == "fleet_has_not_shrunk"
    assert (found["users_before"], found["users"], len(found["files"])) == (61, 0, 50)
