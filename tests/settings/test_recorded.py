"""A warehouse stops a command that has lost a setting of its last run."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.fleet.conftest import contents
from tests.helpers import Run, User
from tests.profile.test_catalog import scripture  # noqa: F401 - a fixture

FLAGS = {
    "write_back": ["--no-write-back"],
    "require_opt_in": ["--require-opt-in"],
    "rules": ["--rules", "rules.toml"],
}


def on_prod(without=None):
    kept = (flag for name in FLAGS if name != without for flag in FLAGS[name])
    return ["backups", "--warehouse", "prod", *kept]


@pytest.fixture
def prod(folder, cli, home):
    """The folder of a warehouse that was last run with all of FLAGS."""
    assert cli("run", *on_prod()).code == 0
    return home / "sources" / "prod"


def has_extensions_table():
    return "minutes_studied" in Run("backups", "prod").warehouse.names()


def test_a_run_or_a_plan_that_lacks_a_setting_stops_and_changes_nothing(prod, folder, cli):
    before = contents(folder / "backups"), contents(prod, "*.parquet")
    for command in (["run"], ["run", "--dry-run"], ["plan"]):
        for lost, flags in FLAGS.items():
            outcome = cli(*command, *on_prod(without=lost))
            assert (outcome.code, outcome.err.count("\n")) == (2, 1)
            assert f"prod was last run with {lost} = " in outcome.err
            assert flags[0] in outcome.err and f"--reset {lost}," in outcome.err
    assert (contents(folder / "backups"), contents(prod, "*.parquet")) == before


@pytest.mark.parametrize("args", [["backups"], ["backups", "--warehouse", "prdo"], ["."]])
def test_a_run_that_has_lost_the_warehouses_name_too_stops(prod, folder, cli, args):
    before = contents(folder / "backups")
    outcome = cli("run", *args)
    assert (outcome.code, "the warehouse prod was last run with" in outcome.err) == (2, True)
    assert ("--warehouse prod" in outcome.err) == (args != ["."])
    assert (contents(folder / "backups"), list(prod.parent.iterdir())) == (before, [prod])


def test_a_run_with_history_stops_too(prod, folder, cli):
    before = contents(folder / "backups")
    outcome = cli("run", *on_prod(without="write_back"), "--history", "--json")
    assert (outcome.code, "--no-write-back" in outcome.json["error"]) == (2, True)
    assert contents(folder / "backups") == before


@pytest.mark.slow
def test_serve_does_not_start_without_a_setting(prod):
    serve = [sys.executable, "-m", "amicus", "serve", "--port", "0"]
    command = [*serve, *on_prod(without="require_opt_in")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (2, "")
    assert "last run with require_opt_in = true" in done.stderr


def test_the_flags_in_the_message_repeat_all_that_was_lost_from_any_folder(
    folder,
    cli,
    elsewhere,
    logged,
    scripture,  # noqa: F811
):
    more = ("--exclude", "old one", "--exclude", "*.test.db", "--scripture-db", scripture)
    assert cli("run", *on_prod(), *more).code == 0
    elsewhere()
    bare = ("run", folder / "backups", "--warehouse", "prod")

    flags = shlex.split(re.search(r"or give (.*)\. To drop", cli(*bare).err)[1])

    assert (cli(*bare, *flags).code, logged()) == (0, [])


def test_reset_drops_that_setting_for_good_and_says_so(prod, folder, cli, logged):
    assert cli("run", *on_prod(without="rules"), "--reset", "write_back").code == 2
    assert cli("plan", *on_prod(without="rules"), "--reset", "rules").code == 0
    assert (cli("run", *on_prod(without="rules")).code, has_extensions_table()) == (2, True)

    assert cli("run", *on_prod(without="rules"), "--reset", "rules").code == 0

    assert (cli("run", *on_prod(without="rules")).code, has_extensions_table()) == (0, False)
    assert logged() == [f'rules has changed from "{folder / "rules.toml"}" to the default']


def test_another_value_is_no_mismatch_even_if_it_is_the_default(prod, folder, cli, logged):
    (folder / "other.toml").write_text("max_tokens = 100")
    other = ("--rules", "other.toml", "--write-back", "--require-opt-in")

    assert cli("run", "backups", "--warehouse", "prod", *other).code == 0

    assert User("backups/ann.db").cached()
    assert logged() == [
        f'rules has changed from "{folder / "rules.toml"}" to "{folder / "other.toml"}"',
        "write_back has changed from false to true",
    ]


def test_a_line_that_is_deleted_from_the_project_file_is_missed(project, cli):
    assert cli("run").code == 0
    file = project / "amicus.toml"
    file.write_text(file.read_text().replace("write_back = false", ""))
    assert (cli("run").code, User("backups/ann.db").cached()) == (2, None)


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff"])
def test_a_damaged_record_stops_a_run(folder, cli, home, content):
    (record := home / "sources" / "prod" / "settings.json").parent.mkdir(parents=True)
    record.write_bytes(content)
    outcome = cli("run", "backups", "--warehouse", "prod")
    assert (outcome.code, f"{record}: is damaged" in outcome.err) == (1, True)
    assert User("backups/ann.db").cached() is None


def test_reset_takes_only_a_recorded_setting(folder, cli):
    outcome = cli("run", "backups", "--reset", "workers")
    assert (outcome.code, "require_opt_in" in outcome.err) == (2, True)
