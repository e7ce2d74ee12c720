"""The manual's alert, as it is printed."""

import ast
import shutil

import dagster as dg
import pytest

from tests.helpers import User
from tests.jobs import launch
from tests.manual import examples

(ALERT,) = examples("docs/operations.md", "python")


@pytest.fixture
def alerts(instance, capsys):
    """Evaluates the alert's sensor as the daemon would. Returns the lines that it sent."""
    exec(ALERT, module := {})
    dg.Definitions.validate_loadable(module["defs"])
    cursor = None

    def tick():
        nonlocal cursor
        capsys.readouterr()
        with dg.build_sensor_context(instance, cursor=cursor) as context:
            module["alert"](context)
            cursor = context.cursor
        return capsys.readouterr().out.splitlines()

    return tick


def test_a_file_that_stays_damaged_is_one_alert_and_its_mending_another(
    alerts, source, user, instance
):
    def after_a_run(asset):
        assert launch(source, instance=instance, assets=[asset]).success
        return alerts()

    assert alerts() == []
    (source / "damaged.db").write_text("?" * 999)
    assert after_a_run("user_files") == ["FAILING files_are_readable: damaged.db"]
    for asset in ("user_files", "raw_bookmarks", "user_files"):  # The second skips the check.
        assert after_a_run(asset) == []
    shutil.copy(user.path, source / "damaged.db")
    assert (after_a_run("user_files"), alerts()) == (
        ["RECOVERED files_are_readable: damaged.db"],
        [],
    )


def test_a_file_that_drops_off_a_full_list_has_not_recovered(alerts, source, user, instance):
    def after_damaging(*names):
        for name in names:
            (source / name).write_text("?" * 999)
        launch(source, instance=instance, assets=["user_files"])
        return alerts()

    assert len(after_damaging(*(f"m{number:02}.db" for number in range(50)))) == 50
    assert after_damaging("a.db") == ["FAILING files_are_readable: a.db"]
    for path in source.glob("m*.db"):
        path.unlink()
    assert [line.split()[0] for line in after_damaging()] == ["RECOVERED"] * 50


def test_each_check_names_its_file_once(alerts, source, user, instance):
    user.read("job", 1, at="yesterday")
    User(source / "read-only.db").path.chmod(0o444)
    launch(source, instance=instance)
    assert alerts() == [
        "FAILING files_are_writable: read-only.db",
        "FAILING no_rows_are_left_out: user.db",
    ]


def test_runs_that_keep_failing_are_one_alert(alerts, instance):
    def after(status):
        instance.add_run(dg.DagsterRun("refresh_all", status=dg.DagsterRunStatus[status]))
        return alerts()

    sent = list(map(after, ["FAILURE", "STARTED", "FAILURE", "SUCCESS"]))
    assert sent == [["FAILING refresh_all"], [], [], ["RECOVERED refresh_all"]]


def test_it_uses_only_what_dagster_marks_as_public():
    used = {node.attr for node in ast.walk(ast.parse(ALERT)) if isinstance(node, ast.Attribute)}
    for kind in (dg.DagsterInstance, dg.SensorEvaluationContext, dg.DagsterRun):
        members = {name: getattr(kind, name) for name in used if hasattr(kind, name)}
        functions = {name: getattr(member, "fget", member) for name, member in members.items()}
        assert functions
        assert [name for name, f in functions.items() if not hasattr(f, "_is_public")] == []
