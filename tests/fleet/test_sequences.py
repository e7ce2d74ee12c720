"""However a warehouse got to where it is, it holds what one full run would make."""

import json
import os
import shutil
from datetime import timedelta

import pytest

from amicus.profile import tokens
from amicus.profile.prose import NEWCOMER
from tests.fleet.conftest import contents, results, warehouse_rows
from tests.fleet.histories import History, is_killed
from tests.helpers import NOW, User, refresh
from tests.jobs import materialize

SEEDS = range(int(os.environ.get("SEQUENCES", 1)))  # `make soak` asks for more.


@pytest.mark.parametrize("seed", SEEDS)
def test_any_edits_clock_moves_kills_and_lone_assets_end_as_one_full_run(tmp_path, home, seed):
    history, unread = History(tmp_path, seed), 0
    rng, upsets = history.rng, [history.lone_asset, history.one_user, history.killed_run]
    for turn in range(4):
        events = [*rng.sample(history.edits(), 3), upsets[(seed + turn) % 3], history.lone_asset]
        history.happen(*rng.sample(events, len(events)))
        history.tick()
        ours = history.run(history.source)
        unread += ours.report.users - ours.report.read

        copy = shutil.copytree(history.source, tmp_path / f"full {turn}")
        full = history.run(copy)
        assert (full.report.written, results(copy)) == ({}, results(history.source))
        assert warehouse_rows(ours) == warehouse_rows(full)
    assert unread > 0
    assert not list(home.glob("sources/*/work"))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_the_run_writes_exactly_what_the_plan_foresaw(tmp_path, home, cli, seed):
    history, changed = History(tmp_path, seed), 0

    def on_disk():
        return contents(history.source) | contents(home, "*.parquet")

    for _ in range(5):
        history.happen(*history.rng.sample(history.edits(), 4))
        history.tick()
        before, untouched = results(history.source), on_disk()
        asked = ("--as-of", history.clock, "--rules", history.rules, "--examples", 9, "--json")
        plan = cli("plan", history.source, "--accept-removals", *asked).json
        assert on_disk() == untouched

        done = history.run(history.source)
        after, users = results(history.source), done.table("profiles")
        prose = [
            {str(k): row[0] if row else "" for k, (row, _) in state.items()}
            for state in (before, after)
        ]
        assert sorted(plan["examples"], key=json.dumps) == [
            {"user_key": key, "before": prose[0][key], "after": prose[1][key]}
            for key in users["user_key"]
            if prose[0][key] != prose[1][key]
        ]
        assert (plan["changed"], plan["read"]) == (len(plan["examples"]), done.report.read)
        assert (plan["written"], plan["opted_out"]) == (
            len(done.report.written),
            len(done.report.opted_out),
        )
        held = [prose[1][key] for key in users["user_key"]]
        assert plan["after"]["total_tokens"] == sum(map(tokens.count, held))
        assert plan["after"]["thin"] == sum(text.startswith(NEWCOMER) for text in held)
        assert done.report.for_another_time or held == users["profile_prose"].to_list()
        months = [
            {(key, row[0]): row for key, (_, rows) in state.items() for row in rows}
            for state in (before, after)
        ]
        assert plan["monthly_rows"] == {
            "added": len(months[1].keys() - months[0].keys()),
            "removed": len(months[0].keys() - months[1].keys()),
            "changed": sum(months[0].get(key, row) != row for key, row in months[1].items()),
        }
        changed += plan["changed"]
    assert changed > 4


@pytest.mark.slow
def test_a_killed_run_and_a_lone_asset_leave_no_row_of_someone_who_then_opts_out(tmp_path):
    source = tmp_path / "source"
    _, b, c = (
        User(source / f"{n}.db").with_all_six_sections().used("2026-12-01", 2) for n in "abc"
    )
    c.prefers("amicusEnabled", "0")
    refresh(source)
    away = b.path.rename(tmp_path / "b.db")
    c.prefers("amicusEnabled", "1")

    assert is_killed(source, NOW, "manifest.parquet")
    materialize(source, "profile_signals", NOW + timedelta(hours=1))
    away.rename(b.path)
    c.prefers("amicusEnabled", "0")

    fresh = warehouse_rows(refresh(shutil.copytree(source, tmp_path / "fresh")))
    assert [row[0] for row in fresh["profiles"]] == ["a.db", "b.db"]
    for _ in range(2):
        assert warehouse_rows(refresh(source)) == fresh
