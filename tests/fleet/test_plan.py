import json
import os
import subprocess
import sys

import pytest

from amicus.profile import prose
from tests.fleet.conftest import contents
from tests.helpers import NOW, User, ago, refresh
from tests.other_program import other_program
from tests.processes import until


@pytest.fixture
def plan(cli, tmp_path):
    def under(source, rules, *args):
        (tmp_path / "rules.toml").write_text(rules)
        return cli("plan", source, "--rules", tmp_path / "rules.toml", "--as-of", NOW, *args)

    return under


def test_it_counts_each_sections_gains_losses_and_rewordings(user, plan):
    user.with_all_six_sections()
    User(user.path.with_name("light.db")).read("job", *range(5)).opened("moo", 4).opened("sarna", 3)
    User(user.path.with_name("new.db"))
    refresh(user.path.parent)

    found = plan(user.path.parent, "tradition_share = 0.6\ndeep_opens = 4", "--json").json

    assert (found["users"], found["changed"], found["read"]) == (3, 2, 0)
    assert {name: n for name, n in found["sections"].items() if any(n.values())} == {
        "scholars": {"gain": 1, "lose": 0, "reworded": 1},
        "tradition": {"gain": 0, "lose": 1, "reworded": 0},
    }
    assert (found["before"]["thin"], found["after"]["thin"]) == (1, 1)
    assert found["before"]["max_tokens"] == user.profile().token_count


def test_it_marks_the_words_that_differ(user, plan):
    refresh(user.with_all_six_sections().path)
    shown = plan(user.path, "deep_opens = 4").out
    assert shown.startswith("1 of 1 profile would change.")
    assert "12 times, and has also [-looked at-] {+returned to+} Nahum Sarna" in shown


def test_it_works_before_any_run_and_stores_nothing(user, plan, home):
    found = plan(user.read("job", 1, at=ago(days=2)).used("2026-12-01", 2).path, "", "--json").json
    (example,) = found["examples"]
    assert (example["before"], found["monthly_rows"]["added"], contents(home, "*.parquet")) == (
        "",
        1,
        {},
    )
    assert example["after"] == user.profile().prose


def test_it_counts_the_profiles_that_opting_out_removes_and_shows_none(user, plan):
    refresh(user.with_all_six_sections().used("2026-12-01", 2).path)
    found = plan(user.prefers("amicusEnabled", "0").path, "", "--json").json
    assert (found["removed"], found["opted_out"], found["examples"]) == (1, 1, [])
    assert (found["monthly_rows"]["removed"], found["cleared"]) == (1, [str(user.path)])


def test_a_title_that_begins_like_another_section_counts_under_journeys_alone(user, plan):
    user.read("job", *range(1, 7)).journey("Done. Currently reading Job 1", ago(days=9))
    refresh(user.journey("Currently reading Acts", None).path)
    user.sql("UPDATE study_plans SET title = replace(replace(title, 'Acts', 'Ruth'), '1', '2')")
    sections = plan(user.path, "", "--json").json["sections"]
    assert {name: n for name, n in sections.items() if any(n.values())} == {
        "journeys": {"gain": 0, "lose": 0, "reworded": 1}
    }


def test_a_terminated_plan_leaves_no_rows_after_the_next_run(user, home, tmp_path_factory):
    source, temporary = user.path.parent, tmp_path_factory.mktemp("t")
    User(source / "other.db").with_all_six_sections()
    command = [sys.executable, "-m", "amicus", "plan", source, "--workers", "2"]
    with other_program(user.path) as app:  # Its lock keeps the plan waiting, with rows in hand.
        app("PRAGMA locking_mode = EXCLUSIVE")
        app("BEGIN EXCLUSIVE")
        with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(temporary)}) as process:
            until(lambda: len(list(home.glob("sources/*/work/*"))) > 5, "its first tables")
            process.terminate()
    assert process.returncode != 0

    refresh(source)

    assert (contents(temporary), list(home.glob("sources/*/work"))) == ({}, [])


@pytest.mark.slow
def test_stored_prose_splits_into_the_sections_that_made_it(fleet, tmp_path):
    for budget in (300, 60):
        (tmp_path / "r.toml").write_text(
            f"max_tokens = {budget}\noptional_sections = ['annotations']"
        )
        profiles = refresh(fleet(str(budget)), rules=str(tmp_path / "r.toml")).table("profiles")
        for text, sections, spans in profiles["profile_prose", "sections", "spans_json"].rows():
            parts = {name: text[start:end] for name, (start, end) in json.loads(spans).items()}
            assert list(parts) == sections
            assert " ".join(parts.values()) == text.removeprefix(prose.NEWCOMER).strip()
        assert profiles["is_shortened"].any() == (budget == 60)
