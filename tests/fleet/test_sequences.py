"""However a warehouse got to where it is, it holds what one full run would make."""

import json
import os
import shutil

import pytest

from tests.fleet.conftest import results, warehouse_rows
from tests.fleet.histories import History
from tests.jobs import run

SEEDS = range(int(os.environ.get("SEQUENCES", 2)))


@pytest.mark.parametrize("seed", SEEDS)
def test_any_edits_clock_moves_kills_and_lone_assets_end_as_one_full_run(tmp_path, home, seed):
    history, unread = History(tmp_path, seed), 0
    rng, upsets = history.rng, [history.lone_asset, history.one_user, history.killed_run]
    for turn in range(4):
        events = [*rng.sample(history.edits(), 3), upsets[(seed + turn) % 3], history.lone_asset]
        history.happen(*rng.sample(events, len(events)))
        history.tick()
        ours = run(history.source, history.clock, rules=str(history.rules))
        unread += ours.report.users - ours.report.read

        copy = shutil.copytree(history.source, tmp_path / f"full {turn}")
        full = run(copy, history.clock, rules=str(history.rules))
        assert (full.report.written, results(copy)) == (set(), results(history.source))
        assert warehouse_rows(ours) == warehouse_rows(full)
    assert unread > 0
    assert not list(home.rglob("*.partial"))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_run_writes_exactly_what_the_plan_foresaw(tmp_path, home, cli, seed):
    history, changed = History(tmp_path, seed), 0

    def on_disk():
        paths = (*history.source.iterdir(), *home.rglob("*.parquet"))
        return {path: path.read_bytes() for path in paths}

    for _ in range(5):
        history.happen(*history.rng.sample(history.edits(), 4))
        history.tick()
        before, untouched = results(history.source), on_disk()
        asked = ("--as-of", history.clock, "--rules", history.rules, "--examples", 9, "--json")
        plan = cli("plan", history.source, *asked).json
        assert on_disk() == untouched

        done = run(history.source, history.clock, rules=str(history.rules))
        after, users = results(history.source), done.table("profiles")
        prose = [
            {str(k): row[0] if row else "" for k, (row, _) in held.items()}
            for held in (before, after)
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
        assert plan["after"]["total_tokens"] == users["token_count"].sum()
        assert plan["after"]["thin"] == users["is_thin"].sum()
        months = [
            {(key, row[0]): row for key, (_, rows) in held.items() for row in rows}
            for held in (before, after)
        ]
        assert plan["monthly_rows"] == {
            "added": len(months[1].keys() - months[0].keys()),
            "removed": len(months[0].keys() - months[1].keys()),
            "changed": sum(months[0].get(key, row) != row for key, row in months[1].items()),
        }
        changed += plan["changed"]
    assert changed > 4
