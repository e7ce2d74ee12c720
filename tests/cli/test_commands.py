import json
import os
import subprocess
import sys

import pytest

from tests.fleet.conftest import contents
from tests.helpers import NOW, User, refresh

READERS = [("run",), ("usage",), ("profile", "show"), ("profile", "clear"), ("dev",)]


@pytest.mark.parametrize("command", READERS, ids=" ".join)
@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), (b"", "the file is empty"), (b"my notes\n" * 99, "not a SQLite")],
    ids=["missing", "empty", "text"],
)
def test_a_bad_path_gets_one_line_and_nothing_is_created(
    cli, tmp_path, home, command, content, cause
):
    path = tmp_path / "user.db"
    if content is not None:
        path.write_bytes(content)
    before = contents(tmp_path)
    outcome = cli(*command, path)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert outcome.err.startswith(f"amicus: {path}: ")
    assert cause in outcome.err
    assert (contents(tmp_path), home.exists()) == (before, False)


@pytest.mark.parametrize("command", [*READERS[:3], ("demo",)], ids=" ".join)
def test_a_wrong_as_of_is_a_wrong_call(cli, user, home, command):
    before = contents(user.path.parent)
    outcome = cli(*command, user.path, "--as-of", "2026-13-01")
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert "'2026-13-01' is not a time" in outcome.err
    assert (contents(user.path.parent), home.exists()) == (before, False)


def test_a_missing_scripture_db_is_named_before_anything_is_created(cli, user, home):
    outcome = cli("run", user.path, "--scripture-db", "nowhere.db")
    assert (outcome.code, outcome.err, home.exists()) == (
        1,
        "amicus: nowhere.db: no such file\n",
        False,
    )


def test_run_reports_failures_and_bad_rows_and_exits_1(cli, user):
    user.used("2026-12-01", "n/a")
    bad = user.path.with_name("bad\x1b[2J.db")
    bad.write_text("?" * 999)
    outcome = cli("run", user.path.parent)
    assert outcome.code == 1
    assert outcome.out.startswith("2 users: 1 written, 0 unchanged, 1 failed.")
    assert "amicus_usage row '2026-12-01': query_count is not an integer" in outcome.err
    assert "bad\\x1b[2J.db: not a SQLite database" in outcome.err

    summary = cli("run", user.path.parent, "--no-history", "--json").json
    assert [failure["path"] for failure in summary["failed"]] == [str(bad)]
    assert [row["key"] for row in summary["rows_left_out"]] == ["2026-12-01"]


def test_an_empty_folder_says_what_was_looked_for(cli, tmp_path):
    outcome = cli("run", tmp_path, "--no-history")
    assert (outcome.code, "*.db" in outcome.err) == (0, True)


def test_profile_show_prints_the_profile_and_explains_it(cli, user):
    show = ("profile", "show", user.with_all_six_sections().path, "--as-of", NOW)
    shown = cli(*show, "--json").json
    assert (shown["prose"], shown["raw_signals_hash"]) == user.cached()[:2]
    assert (shown["generated_at"], shown["cache_hit"]) == ("2026-12-20T12:00:00.000Z", False)
    assert (shown["preferred_scholars"], shown["preferred_traditions"]) == (
        ["calvin"],
        ["Reformed"],
    )
    assert shown["raw_signals"] == json.loads(user.cached()[2])
    assert "(from the cache)" in cli(*show).out
    assert "(new)" in cli(*show, "--force").out
    assert (
        "scholars: included\n"
        "  rule:   one scholar's commentary was opened 10 or more times\n"
        "  found:  John Calvin opened 12 times; Nahum Sarna opened 4 times\n"
    ) in cli(*show, "--explain").out


def test_profile_hide_unhide_and_clear(cli, user):
    path = user.with_all_six_sections().path
    assert "Hidden sections: tradition" in cli("profile", "hide", path, "tradition").out
    assert "Reformed" not in user.cached()[0]
    assert cli("profile", "clear", path).code == 0
    assert user.cached() is None
    assert "tradition: left out: hidden" in cli("profile", "show", path, "--explain").out
    assert "Reformed" in cli("profile", "unhide", path, "tradition", "--json").json["prose"]
    assert cli("profile", "hide", path, "everything").code == 2


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Tokyo"])
@pytest.mark.slow
def test_usage_counts_utc_months_in_any_time_zone(user, zone):
    refresh(user.used("2026-01-31", 3).used("2026-02-01", 5).path)
    for hour in ("00", "23"):
        as_of = f"2026-01-31T{hour}:30:00"
        command = [sys.executable, "-m", "amicus", "usage", user.path, "--as-of", as_of, "--json"]
        usage = json.loads(subprocess.check_output(command, env=os.environ | {"TZ": zone}))
        assert (usage["today"], usage["this_month"]) == (3, 3)
        assert [month["query_count"] for month in usage["monthly"]] == [3, 5]


@pytest.mark.slow
def test_the_demo_shows_a_full_profile_and_can_run_again(cli, tmp_path):
    for _ in range(2):
        outcome = cli("demo", tmp_path / "demo", "--users", 4)
        assert "4 users: 4 written" in outcome.out
        assert all(part in outcome.out for part in ("Engages deeply", "Currently reading", "Month"))


def test_the_demo_never_touches_a_file_that_it_did_not_make(cli, tmp_path):
    User(tmp_path / "user-00001.db").read("job", 1)
    before = contents(tmp_path)
    assert cli("demo", tmp_path).code == 1
    assert contents(tmp_path) == before


def test_a_terminal_gets_a_progress_bar(user):
    import pty

    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "amicus", "run", user.path, "--json"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=environment) as run:
        os.close(theirs)
        drawn = b""
        while b"Writing" not in drawn:
            drawn += os.read(ours, 65_536)  # Raises if the run ends without drawing it.
        assert json.loads(run.stdout.read())["written"] == 1
    os.close(ours)


@pytest.mark.parametrize("command", ["run", "dev", "demo", "init", "usage"])
def test_an_empty_path_does_not_mean_the_current_folder(cli, user, monkeypatch, command):
    monkeypatch.chdir(user.path.parent)
    monkeypatch.delattr("os.execve")  # `dev` would become Dagster.
    before = user.path.read_bytes()
    refused = cli(command, "")
    assert (refused.code, user.path.read_bytes()) == (2, before)
    assert "the path is empty" in refused.err


def test_a_dry_run_names_the_files_that_a_run_may_not_write(cli, user, tmp_path):
    folder = user.path.parent
    for name in ("linked.db", "read-only.db"):
        (folder / name).write_bytes(user.path.read_bytes())
    (tmp_path / "link").hardlink_to(folder / "linked.db")
    (folder / "read-only.db").chmod(0o444)
    dry, real = (
        cli("run", folder, "--json", *flags) for flags in (["--dry-run"], ["--no-history"])
    )
    assert (dry.code, dry.json["written"], len(dry.json["failed"])) == (1, 1, 2)
    assert dry.json["failed"] == real.json["failed"]


def test_any_command_removes_the_copy_that_a_killed_one_left(cli, home):
    (left := home / "copies" / "killed").mkdir(parents=True)
    (left / "copy.db").write_text("someone's conversations")
    assert (cli("config").code, contents(home)) == (0, {})
