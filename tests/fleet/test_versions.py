"""What a change to our code does to stored tables and profiles."""

import inspect
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import grimp
import pytest

import amicus
from amicus import code_version
from amicus.engine.builtin import builtin
from amicus.fleet import run
from amicus.userfile.consent import is_opted_out, read_consent
from amicus.userfile.extract import extract
from amicus.userfile.rows import read_rows
from tests.fleet.conftest import contents, warehouse_rows
from tests.helpers import Run, opened, refresh

_RUN = """
import sys, amicus
from tests.helpers import NOW, refresh
assert amicus.__file__.startswith(sys.argv[2])
report = refresh(sys.argv[1]).report
print(report.read, report.opened)
"""
_RECEIVE = """
import pickle, sys, amicus
try:
    pipeline = pickle.load(sys.stdin.buffer)
    print(pipeline.version, *(section.name for section in pipeline.sections))
except amicus.AmicusError as error:
    print(error)
"""


class Copy:
    """The package in another folder, with other file times."""

    def __init__(self, folder):
        self.package = folder / "amicus"
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(amicus.__file__).parent, self.package, False, ignore, shutil.copyfile)

    def edit(self, folder, old, new):
        (path,) = (p for p in (self.package / folder).rglob("*.py") if old in p.read_text("utf-8"))
        path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")

    def comment(self, *patterns):
        for pattern in patterns:
            paths = list(self.package.glob(pattern))
            assert paths, pattern
            for path in paths:
                with path.open("a") as file:
                    file.write("-- A comment.\n" if path.suffix == ".sql" else "# A comment.\n")

    def python(self, code, *args, given=b""):
        paths = os.pathsep.join(map(str, (self.package.parent, Path(__file__).parents[2])))
        command = [sys.executable, "-P", "-c", code, *args]
        return subprocess.check_output(command, input=given, env=os.environ | {"PYTHONPATH": paths})

    def run(self, source):
        """Returns how many files it read, and how many it opened."""
        return self.python(_RUN, source, self.package).split()


def with_queries(source, change):
    """Run a pipeline whose queries have the text that `change` gives them."""
    with opened(source) as (warehouse, pipeline, settings):
        queries = tuple(query._replace(text=change(query)) for query in pipeline.queries)
        run.refresh(warehouse, replace(pipeline, queries=queries), settings)
    return Run(source)


@pytest.mark.slow
def test_an_edit_to_code_that_only_schedules_locks_or_stores_touches_no_file(user, tmp_path):
    stored, copy = refresh(user.read("job", 1).path), Copy(tmp_path / "code")
    before = user.path.read_bytes(), contents(stored.warehouse.tables)
    copy.comment("cli/*.py", "fleet/*.py", "warehouse/*.py", "sqlite/*.py", "userfile/publish.py")
    copy.comment("sql/migrations/*.sql", "sql/report/*.sql")

    assert copy.run(user.path) == [b"0", b"0"]
    assert (user.path.read_bytes(), contents(stored.warehouse.tables)) == before

    copy.edit("profile", "New to Companion Study;", "Just arrived;")
    copy.run(user.path)
    assert user.cached()[0].startswith("Just arrived;")


@pytest.mark.parametrize("function", [read_consent, is_opted_out, read_rows, extract])
def test_how_consent_and_rows_are_read_is_in_the_version(function):
    assert Path(inspect.getfile(function)) in code_version.our_files()


def test_code_in_the_version_imports_only_plumbing_from_outside_it():
    """So code that decides results cannot be moved out of the version unnoticed."""

    def modules(files):
        paths = (file.relative_to(code_version.PACKAGE.parent) for file in files)
        return {".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in paths}

    graph = grimp.build_graph("amicus", cache_dir=None)
    inside = modules(file for file in code_version.our_files() if file.suffix == ".py")
    imported = {
        name for module in inside for name in graph.find_modules_directly_imported_by(module)
    }
    outside = {name.split(".")[1] for name in imported - inside - modules(code_version.ONLY_STORES)}
    assert outside <= {"code_version", "errors", "home", "limits", "settings", "sql", "sqlite"}
    assert all(file.is_file() for file in code_version.ONLY_STORES)


def test_a_pipeline_reaches_another_process_as_it_is_or_is_refused(tmp_path):
    pipeline, copy = replace(builtin(), sections=builtin().sections[:1]), Copy(tmp_path / "code")
    sent = pickle.dumps(pipeline)
    assert copy.python(_RECEIVE, given=sent).decode().split() == [pipeline.version, "baseline"]

    copy.comment("sql/macros.sql")
    assert b"a worker has another version of amicus" in copy.python(_RECEIVE, given=sent)


def test_a_worker_unpacks_a_pipeline_once_for_all_its_batches():
    assert pickle.loads(pickle.dumps(builtin())) is pickle.loads(pickle.dumps(builtin()))


def test_pipelines_that_differ_in_a_sections_function_or_switch_or_in_a_target_are_unequal():
    first, second, *_ = builtin().sections
    sections = (first, replace(first, find=second.find), replace(first, optional=True))
    pipelines = {replace(builtin(), sections=(section,)) for section in sections}
    assert len({*pipelines, builtin(), replace(builtin(), targets=builtin().targets[:1])}) == 5


@pytest.mark.slow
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
