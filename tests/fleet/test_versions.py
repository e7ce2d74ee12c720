"""What a change to our code does to stored tables and profiles."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import amicus
from amicus.fleet import run
from tests.fleet.conftest import contents, warehouse_rows
from tests.helpers import Run, opened, refresh

_RUN = """
import sys, amicus
from tests.helpers import NOW, refresh
assert amicus.__file__.startswith(sys.argv[2])
report = refresh(sys.argv[1]).report
print(report.read, report.opened)
"""


class Copy:
    """The package in another folder, with other file times."""

    def __init__(self, folder):
        self.package = folder / "amicus"
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(amicus.__file__).parent, self.package, False, ignore, shutil.copyfile)

    def edit(self, folder, old, new):
        (path,) = (p for p in (self.package / folder).glob("*.py") if old in p.read_text("utf-8"))
        path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")

    def run(self, source):
        """Returns how many files it read, and how many it opened."""
        paths = os.pathsep.join(map(str, (self.package.parent, Path(__file__).parents[2])))
        command = [sys.executable, "-P", "-c", _RUN, source, self.package]
        return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths}).split()


def with_queries(source, change):
    """Run a pipeline whose queries have the text that `change` gives them."""
    with opened(source) as (warehouse, pipeline, settings):
        queries = tuple(query._replace(text=change(query)) for query in pipeline.queries)
        run.refresh(warehouse, replace(pipeline, queries=queries), settings)
    return Run(source)


def test_the_version_depends_on_the_bytes_of_the_pipelines_code_alone(user, tmp_path):
    stored, copy = refresh(user.read("job", 1).path), Copy(tmp_path / "code")
    before = user.path.read_bytes(), contents(stored.warehouse.tables)
    copy.edit("cli", "No user.db was found", "There is no user.db")

    assert copy.run(user.path) == [b"0", b"0"]
    assert (user.path.read_bytes(), contents(stored.warehouse.tables)) == before

    copy.edit("profile", "New to Companion Study;", "Just arrived;")
    copy.run(user.path)
    assert user.cached()[0].startswith("Just arrived;")


def test_a_column_that_is_added_in_a_tables_code_is_stored_by_the_next_run(user, tmp_path):
    refresh(user.path)
    copy, made = Copy(tmp_path / "code"), 'dict.fromkeys(fields, pl.String), orient="row")'
    copy.edit("engine", made, f"{made}.with_columns(added=1)")
    copy.run(user.path)
    assert Run(user.path).table("catalog_books").columns[-1] == "added"


def test_the_same_rules_in_another_folder_cost_no_work(user, tmp_path):
    for name, opened_files in (("here", 1), ("there", 0)):
        (rules := tmp_path / name / "rules.toml").parent.mkdir()
        rules.write_text(f"# From {name}.\ndeep_opens = 4")
        assert refresh(user.path, rules=rules).report.opened == opened_files


def test_the_words_as_bad_row_in_a_comment_change_nothing(user):
    user.with_all_six_sections().read("job", 1, at="never").used("2026-12-01", 2)
    before = warehouse_rows(refresh(user.path))
    stored = with_queries(user.path, lambda query: f"-- Not marked as bad_row\n{query.text}")
    assert (warehouse_rows(stored), stored.report.written) == (before, {})


def test_an_analysts_table_with_other_columns_is_refused_and_the_old_one_stays(user):
    before = contents(refresh(user.used("2026-12-01", 2).path).warehouse.tables)

    def widened(query):
        is_chosen = query.name == "chat_topics"
        return f"select *, 1 as added from ({query.text}\n)" if is_chosen else query.text

    with pytest.raises(amicus.AmicusError, match=r"chat_topics has the columns .*added"):
        with_queries(user.path, widened)
    assert contents(Run(user.path).warehouse.tables) == before
