"""A file is opened for two reasons: to read a change, and to write a result that differs."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

import amicus
from amicus.fleet import batches
from tests.helpers import NOW, User, ago
from tests.jobs import run

SECOND = timedelta(seconds=1)


def test_only_the_files_that_changed_are_opened(fleet):
    folder = fleet()
    assert run(folder).report.opened == 40
    assert run(folder).report.opened == 0
    User(folder / "user-00002.db").read("jude", 1)
    User(folder / "user-00003.db").prefers("font", "large")
    report = run(folder).report
    assert (report.users, report.opened, report.written) == (40, 2, {"user-00002.db"})
    assert run(folder).report.opened == 0


def test_the_clock_and_the_rules_read_no_file_and_open_only_those_that_differ(fleet, tmp_path):
    folder, rules = fleet(), tmp_path / "rules.toml"
    rules.write_text("tradition_share = 0.5\nrecent_days = 30")
    run(folder)
    for change in ({"rules": str(rules)}, {"as_of": NOW + timedelta(days=1)}):
        report = run(folder, **change).report
        assert (report.read, report.opened) == (0, len(report.written))
        assert 0 < report.opened < 40


@pytest.mark.parametrize(
    ("visits", "last_quiet"),
    [
        ([timedelta(hours=23)], timedelta(hours=1) - SECOND),
        ([timedelta(hours=-25)], timedelta(hours=1)),
        ([timedelta(days=13)] * 3, timedelta(days=1)),
        ([timedelta(days=28)], timedelta(days=2)),
        ([timedelta(days=90)], timedelta(days=7)),
    ],
    ids=["position ends", "position begins", "14 days", "30 days", "7 days old"],
)
def test_a_file_is_skipped_until_the_very_second_of_an_edge(user, visits, last_quiet):
    for chapter, visit in enumerate(visits):
        user.read("job", chapter, at=ago(seconds=visit.total_seconds()))
    run(user.path)
    assert run(user.path, NOW + last_quiet).report.opened == 0
    with amicus.open(user.path) as db:  # The stamp in the file has the same edge.
        hits = [
            db.profile.inspect(NOW + last_quiet + late).cache_hit for late in (0 * SECOND, SECOND)
        ]
    assert hits == [True, False]
    assert run(user.path, NOW + last_quiet + SECOND).report.written == {"user.db"}


@pytest.mark.parametrize("change", [{"as_of": NOW - SECOND}, {"force": True}, {"app_compat": True}])
def test_an_earlier_time_or_another_flag_is_never_skipped(user, change):
    run(user.with_all_six_sections().path)
    assert run(user.path, app_compat=False).report.opened == 0
    assert run(user.path, **change).report.written == {"user.db"}


def test_a_comment_changes_no_byte_and_new_wording_reads_no_file(user, tmp_path):
    package = shutil.copytree(Path(amicus.__file__).parent, tmp_path / "code" / "amicus")
    run(user.read("job", 1).path)
    before = user.path.read_bytes()

    def edit(name, old, new):
        text = (package / name).read_text()
        assert old in text
        (package / name).write_text(text.replace(old, new, 1))

    def run_the_copy():
        script = (
            "import sys, amicus; from tests.helpers import refresh, NOW\n"
            f"assert amicus.__file__.startswith({str(package)!r})\n"
            "report = refresh(sys.argv[1]).report\n"
            "amicus.open(sys.argv[1]).profile.generate(as_of=NOW)\n"
            "print(report.read, report.opened)"
        )
        paths = os.pathsep.join(map(str, (package.parent, Path(__file__).parents[2])))
        command = [sys.executable, "-P", "-c", script, user.path]
        return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths}, text=True)

    edit("profile/prose.py", '"""The prose:', '# A comment.\n"""Another docstring:')
    edit("userfile/extract.py", "\n\n\n", "\n\n\n# A comment.\n\n")
    edit("sql/signals/current_focus.sql", "select\n", "select  -- It's a comment.\n")
    assert (run_the_copy(), user.path.read_bytes()) == ("0 0\n", before)
    edit("profile/prose.py", "New to Companion Study;", "Just arrived;")
    assert run_the_copy() == "0 1\n"
    assert user.cached()[0].startswith("Just arrived;")


@pytest.mark.parametrize("moment", ["_empty_wal", "fingerprint"])
@pytest.mark.parametrize("app_first", [True, False])
def test_an_app_write_just_around_ours_is_not_missed(user, monkeypatch, moment, app_first):
    def around(*args, real=getattr(batches, moment), **kwargs):  # noqa: B008
        if app_first and user.cached():
            user.read("job", 1)
        result = real(*args, **kwargs)
        if user.cached():
            user.read("job", 1)
        return result

    with monkeypatch.context() as patch:
        patch.setattr(batches, moment, around)
        run(user.path)
    assert "Studied" not in user.cached()[0]
    run(user.path)
    assert "Studied 1 chapter" in user.cached()[0]


def test_a_dropped_table_is_made_again_by_the_next_run(user):
    run(user.path)
    user.sql("DROP TABLE amicus_usage_monthly")
    run(user.path)
    assert user.sql("SELECT count(*) FROM amicus_usage_monthly") == [(0,)]
    user.used("2026-12-01", 2).sql("DROP TABLE amicus_usage_monthly")
    assert run(user.path).report.written == {"user.db"}
    assert user.months() == [("2026-12", 2, 1, 2, 0, 0, 0)]


def test_a_dry_run_says_what_would_change_and_writes_nothing(fleet, cli, home):
    folder = fleet()
    with closing(sqlite3.connect(folder / "user-00002.db")) as app:
        with app:
            app.execute("INSERT INTO amicus_usage VALUES ('2020-01-01', 1)")
        shutil.copy(folder / "user-00002.db", folder / "copy.db")
        shutil.copy(folder / "user-00002.db-wal", folder / "copy.db-wal")

    def contents():
        return {path: path.read_bytes() for path in folder.glob("*") if path.suffix != ".db-shm"}

    before = contents()
    dry = cli("run", folder, "--dry-run", "--as-of", NOW, "--json").json
    assert (contents(), home.exists()) == (before, False)

    assert dry["written"] == len(run(folder).report.written) == 41
    assert dry["would_write"][0] == {
        "path": str(folder / "copy.db"),
        "tables": ["partner_profile_cache", "amicus_usage_monthly"],
    }
    assert "0 would be written" in cli("run", folder, "--dry-run", "--as-of", NOW).out
