"""Against files that the real app wrote. These skip where those files are absent."""

import json
import re
import shutil
from dataclasses import asdict

import pytest

import amicus
from amicus import catalog
from tests.conftest import APP_DATABASES
from tests.fleet.conftest import CONSENTED, contents
from tests.helpers import NOW, User


@pytest.fixture
def fleet(app_database, tmp_path):
    expected = json.loads((APP_DATABASES / "expected.json").read_text())
    for name in (*expected["databases"], "scripture.db"):
        app_database(name)
    return tmp_path, expected["as_of"], expected["databases"]


def test_a_run_gives_the_expected_results_and_a_second_writes_nothing(fleet, cli, home):
    folder, as_of, expected = fleet
    scripture = (folder / "scripture.db").read_bytes()

    first = cli("run", folder, "--as-of", as_of, "--json")

    assert (first.code, first.json["users"], first.json["written"]) == (0, 6, 6)
    for name, right in expected.items():
        _, stored_hash, signals, generated_at = User(folder / name).cached()
        assert json.loads(signals) == right["raw_signals"]
        assert (stored_hash, generated_at) == (
            right["raw_signals_hash"],
            "2026-12-20T12:00:00.000Z",
        )
        with amicus.open(folder / name) as db:
            assert [asdict(month) for month in db.usage.monthly()] == right["usage_monthly"]
            assert db.usage.this_month(as_of) == right["usage_this_month"]
    assert (folder / "scripture.db").read_bytes() == scripture

    before = contents(folder)
    assert cli("run", folder, "--as-of", as_of, "--no-history", "--json").json["unchanged"] == 6
    shutil.rmtree(home)
    assert cli("run", folder, "--as-of", as_of, "--no-history", "--json").json["unchanged"] == 6
    assert contents(folder) == before


@pytest.mark.parametrize("flags", [["--app-compat"], []], ids=["by the flag", "by consent"])
def test_a_run_stores_the_hash_that_the_app_computes(fleet, cli, flags):
    folder, as_of, expected = fleet
    for name in () if flags else expected:  # None of these people has consented.
        User(folder / name).prefers(*CONSENTED)
    assert cli("run", folder, "--as-of", as_of, "--no-history", *flags).code == 0
    for name, right in expected.items():
        _, stored_hash, signals, _ = User(folder / name).cached()
        assert stored_hash == right["hash_computed_by_the_app"]
        assert json.loads(signals) == right["raw_signals"]


def test_the_apps_content_database_gives_the_bundled_catalog(app_database):
    assert catalog.load(app_database("scripture.db")) == catalog.bundled()


def test_the_scholar_is_on_a_journey_and_a_plan_unless_that_section_is_hidden(app_database):
    with amicus.open(app_database("scholar.db")) as db:
        shown, hidden = db.profile.generate(as_of=NOW), db.profile.hide("journeys", NOW)
    assert "currently on Covenant (4 of 9 steps done" in shown.prose
    assert "a plan on Romans (8 of 16 steps done)" in shown.prose  # Its items name another book.
    steps = [(plan["steps_done"], plan["steps"]) for plan in shown.extra_signals["journeys"]]
    assert (steps, 100 <= shown.token_count <= 200) == ([(4, 9), (8, 16)], True)
    assert (re.search("Covenant|plan|steps", hidden.prose), hidden.extra_signals) == (None, {})
