"""One person's failure is theirs alone, and a run that fails still carries out opt-outs."""

import shutil
import sys
from itertools import count

import pytest

from amicus.fleet import changes
from tests.admin.conftest import keys_in
from tests.fleet.conftest import warehouse_rows
from tests.helpers import NOW, Run, User, opened, refresh
from tests.jobs import materialize
from tests.other_program import other_program

_SECTION = """
from amicus.extend import Extension, Finding, Section

def find(facts):
    assert facts.signals["total_chapters_read"] != 9
    return Finding("always", "Reads.")

extension = Extension(sections=[Section("ours", "always", find)])
"""
_QUERY = """
from pathlib import Path
from amicus.extend import Extension

extension = Extension(queries=Path(__file__).with_name("sql"))
"""
_FAILS_AT_NINE = """
select user_key, case when chapter_num = 9 then error('nine') else 1 end as one from stg_chapters
"""
_modules = count()


@pytest.fixture
def people(tmp_path):
    return [User(tmp_path / "source" / f"{n}.db").read("job", *range(1, 7)) for n in range(3)]


@pytest.fixture
def rules_with(tmp_path, monkeypatch):
    """Writes an extension under a new name, and the rules file that names it."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "sql").mkdir()
    (tmp_path / "sql" / "ours.sql").write_text(_FAILS_AT_NINE)

    def write(code):
        (tmp_path / f"{(name := f'failing_{next(_modules)}')}.py").write_text(code)
        (tmp_path / "rules.toml").write_text(f"extensions = ['{name}:extension']")
        sys.path_importer_cache.pop(str(tmp_path), None)
        return tmp_path / "rules.toml"

    return write


@pytest.mark.parametrize("code", [_SECTION, _QUERY], ids=["a section", "a query"])
def test_an_extension_that_fails_for_one_person_fails_their_file_alone(
    people, run, rules_with, tmp_path, code
):
    source, rules = people[0].path.parent, rules_with(code)
    assert run(source, "--rules", rules).code == 0
    people[0].prefers("amicusEnabled", "0")
    people[1].read("job", 7, 8, 9)
    people[2].read("job", 7)

    outcome = run(source, "--rules", rules, "--json")

    (failure,) = outcome.json["failed"]
    assert (outcome.code, failure["path"], "ours" in failure["error"]) == (
        1,
        str(people[1].path),
        True,
    )
    assert (people[0].cached(), "Studied 7 chapters" in people[2].cached()[0]) == (None, True)
    assert keys_in(outcome.json["warehouse"]) == {"2.db"}
    rebuilt = refresh(shutil.copytree(source, tmp_path / "copy"), rules=rules)
    assert warehouse_rows(Run(source)) == warehouse_rows(rebuilt)
    with opened(source, rules=rules) as step:
        assert changes.waiting(*step) is None  # The sensor would only meet the same failure.
    people[1].sql("DELETE FROM reading_progress WHERE chapter_num = 9")
    assert run(source, "--rules", rules).code == 0
    assert "Studied 8 chapters" in people[1].cached()[0]


@pytest.mark.parametrize("code", ["import no_such_module", "import sys; sys.exit(0)"])
def test_an_extension_that_cannot_be_loaded_is_named_and_holds_up_no_opt_out(
    people, run, rules_with, home, code
):
    source = people[0].path.parent
    run(source)
    refresh(source, warehouse="other")
    people[0].prefers("amicusEnabled", "0")

    outcome = run(source, "--rules", rules_with(code))

    assert (outcome.code, "the extension failing_" in outcome.err) == (1, True)
    assert (keys_in(home), people[0].cached()) == ({"1.db", "2.db"}, None)
    assert run(source, "--json").json["opted_out"] == 1


def test_each_failing_run_tries_again_to_clear_a_file_that_was_in_use(people, run, rules_with):
    run(source := people[0].path.parent)
    rules = rules_with("import no_such_module")
    with other_program(people[0].prefers("amicusEnabled", "0").path):
        assert run(source, "--rules", rules).code == 1
    assert (keys_in(Run(source).warehouse.tables), bool(people[0].cached())) == (
        {"1.db", "2.db"},
        True,
    )
    assert (run(source, "--rules", rules).code, people[0].cached()) == (1, None)


def test_an_export_lacks_only_the_profile_for_which_an_extension_fails(
    people, cli, rules_with, tmp_path
):
    source, rules = people[1].read("job", 7, 8, 9).path.parent, rules_with(_SECTION)
    done = cli(
        "user", "export", source, "1.db", "--rules", rules, "-o", tmp_path / "1.zip", "--json"
    )
    assert (done.code, done.json["missing"][0].partition(":")[0]) == (1, "their profile")
    assert "conversations.md" in done.json["files"]


def test_a_run_that_takes_its_source_for_unmounted_carries_out_the_opt_outs_that_it_sees(
    people, run, home
):
    source = people[0].path.parent
    others = [shutil.copyfile(people[1].path, source / f"more {n}.db") for n in range(10)]
    run(source)
    for path in others:
        path.unlink()
    people[0].prefers("amicusEnabled", "0")

    assert "unmounted" in run(source).err
    assert (len(keys_in(home) - {"0.db"}), len(keys_in(home)), people[0].cached()) == (12, 12, None)


def test_their_rows_go_from_every_table_as_soon_as_an_opt_out_is_read(people):
    tables = refresh(source := people[0].path.parent).warehouse.tables
    people[0].prefers("amicusEnabled", "0")
    materialize(source, "user_files", NOW)
    assert keys_in(tables) == {"1.db", "2.db"}
