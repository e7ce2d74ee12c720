import shutil
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from amicus.fleet.opening import Listener
from amicus.fleet.warehouse import Warehouse
from amicus.fleet.workspace import Workspace
from amicus.report import totals
from tests.helpers import NOW, User, ago, opened
from tests.report.conftest import read, run


@pytest.fixture
def source(user):
    user.with_all_six_sections().used("2026-12-01", 2)
    return User(user.path.with_name("other.db")).path.parent


def file_of(source):
    return Workspace.of(source).warehouse / "fleet_totals.parquet"


def days(source):
    return pl.read_parquet(file_of(source)).select(pl.col("run_day").cast(str), "users").rows()


def test_a_day_has_one_row_which_is_its_last_runs(source):
    run(source, ago(days=1))
    run(source, ago(hours=2))
    User(source / "third.db")
    run(source)
    run(source, ago(days=5))
    assert days(source) == [("2026-12-15", 3), ("2026-12-19", 2), ("2026-12-20", 3)]


def test_a_run_dated_by_hand_does_not_replace_a_day_that_really_had_a_run(source, monkeypatch):
    class Clock(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime(2020, 3, 1, 3, tzinfo=UTC)

    run(source, "2020-03-01T23:00")
    User(source / "third.db")
    with monkeypatch.context() as patch:
        patch.setattr("amicus.times.datetime", Clock)
        run(source, None)
    User(source / "fourth.db")
    run(source, "2020-03-01T23:00")
    with opened(source, None) as fleet:  # The asset alone, on that run's tables.
        totals.record(fleet)
    assert days(source) == [("2020-03-01", 3)]


def test_the_trend_leaves_out_days_after_the_last_refresh(source):
    run(source, NOW + timedelta(days=400))
    run(source)
    assert [row["run_day"] for row in read(source).trend] == ["2026-12-20"]


def test_it_outlasts_new_rules_a_lost_manifest_and_every_other_table(source, tmp_path):
    run(source, ago(days=1))
    kept, workspace = file_of(source).read_bytes(), Workspace.of(source)
    shutil.rmtree(workspace.folder)
    workspace.warehouse.mkdir(parents=True)
    file_of(source).write_bytes(kept)
    (rules := tmp_path / "rules.toml").write_text("deep_opens = 2")
    run(source, rules=rules)
    assert days(source) == [("2026-12-19", 2), ("2026-12-20", 2)]


def test_rows_from_code_with_other_columns_are_kept(source):
    run(source, ago(days=1))
    warehouse = Warehouse(Workspace.of(source), warn=pytest.fail)
    theirs = warehouse["fleet_totals"].scan().drop("thin").with_columns(added=7)
    warehouse.store("fleet_totals", [theirs], {})
    assert [row["thin"] for row in read(source).trend] == [None]
    run(source)
    assert pl.read_parquet(file_of(source)).select("thin", "added").rows() == [(None, 7), (1, None)]


def test_a_damaged_table_is_set_aside_and_the_warning_says_what_is_lost(source):
    run(source, ago(days=1))
    file_of(source).write_bytes(damaged := file_of(source).read_bytes()[:-9])
    found = read(source)
    assert found.warnings == ["The table fleet_totals is damaged, so there is no trend."]
    assert (found.trend, file_of(source).read_bytes()) == ([], damaged)

    warnings = []
    run(source, listener=Listener(warn=warnings.append))
    (kept,) = Workspace.of(source).folder.glob("fleet_totals.damaged-*")
    (warning,) = warnings
    assert "cannot be rebuilt" in warning
    assert str(kept) in warning
    assert (kept.read_bytes(), days(source)) == (damaged, [("2026-12-20", 2)])


def test_it_holds_nothing_about_any_one_person(source, user):
    run(source, ago(days=1))
    User(source / "other.db").prefers("amicusEnabled", "0")
    run(source)
    table = pl.read_parquet(file_of(source))
    assert set(table.dtypes) == {pl.Date, pl.Boolean, pl.Int64}
    assert table.select("profiles", "thin", "askers_30_days", "queries_30_days").rows() == [
        (2, 1, 1, 2),
        (1, None, None, None),
    ]
