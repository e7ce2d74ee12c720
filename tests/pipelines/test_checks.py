"""Each check fails on the fault that it is for. Those that block leave every file as it was."""

from dataclasses import replace

import dagster as dg
import polars as pl
import pytest

import amicus
from amicus import times
from amicus.engine.builtin import builtin
from amicus.engine.tables import tables_of
from tests.helpers import User, refresh
from tests.jobs import QUIET, failed_checks, launch, plain

FIRST_GENRE = pl.col("genre_distribution").list.head(1)
# For each blocking check: its table, and a fault in how that is built.
FAULTS = {
    "shares_sum_to_one": ("profile_signals", lambda rows: rows.with_columns(FIRST_GENRE)),
    "prose_is_within_budget": (
        "profiles",
        lambda rows: rows.with_columns(pl.col("token_count") + 200),
    ),
    "profile_keys_are_unique": ("profiles", lambda rows: pl.concat([rows, rows])),
    "monthly_totals_equal_daily_counters": (
        "monthly_usage",
        lambda rows: rows.with_columns(pl.col("query_count") + 1),
    ),
    "month_keys_are_unique": ("monthly_usage", lambda rows: pl.concat([rows, rows])),
}


@pytest.fixture
def break_table(monkeypatch):
    def apply(name, fault):
        table = (tables := tables_of(builtin()))[name]
        faulty = replace(table, build=lambda *args: fault(table.build(*args)))
        monkeypatch.setitem(tables, name, faulty)

    return apply


def check_alone(defs, asset, name):
    alone = dg.AssetSelection.checks(dg.AssetCheckKey(dg.AssetKey(asset), name))
    result = dg.materialize(defs.assets, QUIET, resources=defs.resources, selection=alone)
    (check,) = result.get_asset_check_evaluations()
    return check


def damaged_where_we_do_not_read(user):
    [(page,)] = user.sql("SELECT rootpage FROM sqlite_master WHERE name = 'reading_streaks'")
    [(size,)] = user.sql("PRAGMA page_size")
    content = bytearray(user.path.read_bytes())
    content[(page - 1) * size : page * size] = bytes(size)
    user.path.write_bytes(content)


def test_blocking_checks_stop_a_job_and_a_lone_write_back(defs, source, user, break_table):
    specs = (spec for asset in defs.assets for spec in asset.check_specs)
    assert {spec.name for spec in specs if spec.blocking} == FAULTS.keys()
    for fault in FAULTS.values():
        break_table(*fault)
    before = user.with_all_six_sections().used("2026-12-01", 2).dump()

    result = launch(source)

    severities = {name: check.severity for name, check in failed_checks(result).items()}
    assert severities == dict.fromkeys(FAULTS, dg.AssetCheckSeverity.ERROR)
    for check in failed_checks(result).values():
        assert list(check.metadata["failures"].value) == ["user.db"]
    assert not (result.success or result.events_for_node("write_back"))
    assert not launch(source, assets=["partner_profile_cache", "amicus_usage_monthly"]).success
    assert user.dump() == before


@pytest.mark.parametrize("check", FAULTS)
def test_a_blocking_check_stops_the_command_and_the_library(check, source, user, cli, break_table):
    break_table(*FAULTS[check])
    before = user.with_all_six_sections().used("2026-12-01", 2).dump()

    outcome = cli("run", source, "--no-history")

    assert (outcome.code, outcome.err.count("\n"), check in outcome.err) == (1, 1, True)
    if "month" not in check:
        with pytest.raises(amicus.AmicusError, match=check):
            user.profile()
    assert user.dump() == before


def test_each_warning_names_its_files_and_stays_until_they_are_mended(source, user):
    (source / "stray.db").write_text("?" * 999)
    User(source / "time.db").read("job", 1, at="yesterday")
    User(source / "count.db").used("2026-12-01", "many").used("2026-12-02", "few")
    User(source / "book.db").read("tobit", 1)
    User(source / "scholar.db").opened(None, scholar_id="bede")
    User(source / "read-only.db").path.chmod(0o444)
    damaged_where_we_do_not_read(User(source / "damaged.db"))
    refresh(source)

    result = launch(source)
    warnings = failed_checks(result)
    failures = {name: plain(check.metadata)["failures"] for name, check in warnings.items()}
    assert {name: list(found) for name, found in failures.items()} == {
        "files_are_readable": ["stray.db"],
        "no_rows_are_left_out": ["count.db", "time.db"],
        "books_and_scholars_are_known": ["book.db", "scholar.db"],
        "files_are_writable": ["damaged.db", "read-only.db"],
    }
    assert {check.severity for check in warnings.values()} == {dg.AssetCheckSeverity.WARN}
    assert result.success
    assert user.cached()
    listed = "; the table rejected_rows lists them"
    assert failures["no_rows_are_left_out"] == {
        "count.db": f"amicus_usage: query_count is not an integer (2){listed}",
        "time.db": f"reading_progress: completed_at is not a time (1){listed}",
    }
    unknown = failures["books_and_scholars_are_known"]["book.db"]
    assert unknown == "book (1); the table unknown_ids lists them"


def test_a_check_alone_says_when_the_files_were_last_read(defs, source, user):
    (source / "mended.db").write_text("?" * 999)
    began = times.resolve(None)
    refresh(source)
    ended = times.resolve(None)
    (source / "mended.db").write_bytes(user.path.read_bytes())

    check = check_alone(defs, "user_files", "files_are_readable")

    read_at = check.metadata["files_last_read"].value
    assert check.description == f"The files were last read at {read_at}."
    assert began <= times.parse(read_at) <= ended


def test_damage_since_our_last_write_is_found_before_the_next(source, user):
    refresh(source)
    damaged_where_we_do_not_read(user)
    for _ in range(2):
        assert list(refresh(source, force=True).report.unwritable) == ["user.db"]


def test_a_fleet_that_shrank_is_a_warning_that_names_at_most_50(defs, source, user):
    for number in range(60):
        (source / f"{number}.db").write_bytes(user.path.read_bytes())
    refresh(source)
    for path in source.iterdir():
        path.unlink()
    (check,) = failed_checks(launch(source, assets=["user_files"], accept_removals=True)).values()
    found = plain(check.metadata)
    assert check.check_name == "fleet_has_not_shrunk"
    assert (found["failed"], len(found["failures"])) == (61, 50)
    assert found["failures"]["0.db"] == "0 of 61 users are left"

    check = check_alone(defs, "user_files", "fleet_has_not_shrunk")
    assert plain(check.metadata)["failures"] == {"the source": "0 of 61 users are left"}


def test_the_check_on_writing_alone_keeps_its_failures_and_changes_no_file(defs, source, user):
    off = User(source / "off.db").read("job", 1)
    off.profile()
    user.path.chmod(0o444)
    refresh(source)
    launch(off.prefers("amicusEnabled", "0").path.parent, assets=["user_files"])
    before = off.dump()

    result = check_alone(defs, "partner_profile_cache", "files_are_writable")

    assert list(plain(result.metadata)["failures"]) == ["user.db"]
    assert off.dump() == before
